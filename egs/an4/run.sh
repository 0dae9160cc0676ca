#!/usr/bin/env bash
# Real speech (AN4) in real noise: clean and multi-condition training, ESS, MLLR and beamforming.
# What is not given is downloaded.
set -euo pipefail
invoked_from=$PWD && cd "$(dirname "${BASH_SOURCE[0]}")"

corpus=  # DIR: AN4, with etc/ and wav/
noise=  # DIR: noise recordings; or folders train, dev, seen and unseen of them
sets=  # DIR: ready data directories (train_clean, train_multi, dev_noisy, test_*, array_*) in place of --noise
leaves=1000  # N: tied states (1000)
gaussians=6000  # N: Gaussians (6000)

. ./path.sh
. ./cmd.sh
. "$root/local/recipe.sh"
. "$root/local/an4.sh"
. "$root/local/gmm.sh"
parse_options "$@"

evaluated=(dev_noisy test_clean test_seen test_unseen)

if stage 0 "downloads"; then
  download_what_is_not_given
fi

if stage 1 "data, noise and grammar"; then
  prepare_an4
fi

if stage 2 "features"; then
  for set in train_clean train_multi "${evaluated[@]}"; do
    steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/$set"
  done
fi

if stage 3 "clean and multi-condition systems, up to SAT"; then
  for training in clean multi; do
    train_gmms "$training" "data/train_$training" "$leaves" "$gaussians"
    evaluate "$training+sat" "$training+sat" data "${evaluated[@]}"
  done
fi

if stage 4 "the same through extended spectral subtraction"; then
  for set in train_clean train_multi "${evaluated[@]}"; do
    steps-py denoise "${train[@]}" --method ess "data/$set" "data/ess/$set"
    steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/ess/$set"
  done
  for training in clean multi; do
    train_gmms "$training+ess" "data/ess/train_$training" "$leaves" "$gaussians"
    evaluate "$training+ess+sat" "$training+ess+sat" data/ess "${evaluated[@]}"
  done
fi

if stage 5 "MLLR"; then
  for training in clean multi; do
    evaluate_mllr "$training+sat" data "${evaluated[@]}"
    evaluate_mllr "$training+ess+sat" data/ess "${evaluated[@]}"
  done
fi

if stage 6 "a microphone array"; then
  if [[ -z $sets ]]; then
    record=(steps-py simulate-array "${train[@]}" --snrs "5,0" --copies each-snr --snr-above-hz 80)
    "${record[@]}" --noise data/noise/dev --seed 1 data/dev_clean data/array_dev
    "${record[@]}" --noise data/noise/seen --seed 2 data/test_clean data/array_test
  elif [[ -d $sets/array_test ]]; then
    steps-py subset-data "$sets/array_dev" data/array_dev
    steps-py subset-data "$sets/array_test" data/array_test
  fi
  [[ ! -d data/array_test ]] || evaluate_beamformers multi+sat ch5 delay-sum srp-mvdr mask-mvdr
fi

if stage 9 "results"; then
  steps-py report exp
fi
