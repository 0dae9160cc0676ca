#!/usr/bin/env bash
# Real speech (AN4) in real noise: GMM baselines, front ends, adaptation, a network, and the best systems.
# What is not given is downloaded.
set -euo pipefail
invoked_from=$PWD && cd "$(dirname "${BASH_SOURCE[0]}")"

corpus=  # DIR: AN4, with etc/ and wav/
noise=  # DIR: noise recordings; or folders train, dev, seen and unseen of them
sets=  # DIR: ready data directories (train_clean, train_multi, dev_noisy, test_*, array_*) in place of --noise
leaves=1000  # N: tied states (1000)
gaussians=6000  # N: Gaussians (6000)
spaces=mel  # LIST: exemplar spaces to compare; the paper has mel,dft,ms (mel)
epochs=180  # N: of the network (180)
long_epochs=450  # N: of the network of the best systems (450)

. ./path.sh
. ./cmd.sh
. "$root/local/common/recipe.sh"
. "$root/local/an4/stages.sh"
. "$root/local/common/gmm.sh"
. "$root/local/common/nnet.sh"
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
    add_mfcc "data/$set"
  done
fi

if stage 3 "clean and multi-condition systems, up to SAT"; then
  for training in clean multi; do
    train_gmms "$training" "data/train_$training" "$leaves" "$gaussians"
    evaluate "$training+sat" "$training+sat" data "${evaluated[@]}"
  done
  steps-py report exp
fi

if stage 4 "the same through extended spectral subtraction"; then
  for set in train_clean train_multi "${evaluated[@]}"; do
    steps-py denoise "${train[@]}" --method ess "data/$set" "data/ess/$set"
    add_mfcc "data/ess/$set"
  done
  for training in clean multi; do
    train_gmms "$training+ess" "data/ess/train_$training" "$leaves" "$gaussians"
    evaluate "$training+ess+sat" "$training+ess+sat" data/ess "${evaluated[@]}"
  done
fi

if stage 5 "MLLR"; then
  mllr_options=(--estimator kaldi)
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

if stage 7 "exemplar enhancement, and the multi-condition system retrained on it"; then
  for space in mel ${spaces//,/ }; do
    steps-py make-exemplars "${train[@]}" --space "$space" data/train_clean data/noise/train "exp/exemplars/$space"
  done
  enhance_with_exemplars mel+adaptive mel true train_multi "${evaluated[@]}"
  evaluate clean+mel+adaptive+sat clean+sat data/mel+adaptive "${evaluated[@]}"
  steps-py retrain "${train[@]}" data/mel+adaptive/train_multi data/lang exp/multi+sat exp/multi+mel+adaptive+sat+retrain
  evaluate multi+mel+adaptive+sat+retrain multi+mel+adaptive+sat+retrain data/mel+adaptive "${evaluated[@]}"
  train_gmms multi+mel+adaptive data/mel+adaptive/train_multi "$leaves" "$gaussians"
  evaluate multi+mel+adaptive+sat multi+mel+adaptive+sat data/mel+adaptive "${evaluated[@]}"
fi

if stage 8 "exemplar spaces, fixed and adaptive"; then
  for space in ${spaces//,/ }; do
    enhance_with_exemplars "$space" "$space" false dev_noisy test_unseen
    enhance_with_exemplars "$space+adaptive" "$space" true dev_noisy test_unseen
    evaluate "clean+$space+sat" clean+sat "data/$space" dev_noisy test_unseen
    evaluate "clean+$space+adaptive+sat" clean+sat "data/$space+adaptive" dev_noisy test_unseen
  done
fi

if stage 9 "the Speecon paper's chain on monophones"; then
  mllr_options=(--classes 2)
  for set in train_multi "${evaluated[@]}"; do
    steps-py denoise "${train[@]}" --method logmmse --gain-floor 0.1 "data/$set" "data/logmmse/$set"
    add_mfcc "data/logmmse/$set"
  done
  steps-py train-mono "${train[@]}" --totgauss 3400 --power 0 data/train_multi data/lang exp/multi+mono32
  evaluate clean+mono clean+mono data "${evaluated[@]}"
  evaluate multi+mono32 multi+mono32 data "${evaluated[@]}"
  for denoiser in logmmse mel+adaptive; do
    system=multi+$denoiser+mono32
    evaluate "$system" multi+mono32 "data/$denoiser" "${evaluated[@]}"
    steps-py retrain "${train[@]}" "data/$denoiser/train_multi" data/lang exp/multi+mono32 "exp/$system+retrain"
    evaluate "$system+retrain" "$system+retrain" "data/$denoiser" "${evaluated[@]}"
    evaluate_mllr "$system+retrain" "data/$denoiser" "${evaluated[@]}"
  done
fi

if stage 10 "a Conformer, trained by MMI in ever new noise"; then
  add_filter_banks train_clean "${evaluated[@]}"
  train_network conformer-laptop data/fbank/train_clean clean+deltas conformer --noise data/noise/train \
    --auxiliary mask --auxiliary-weight 0.5 --epochs "$epochs"
  evaluate conformer conformer data/fbank "${evaluated[@]}"
fi

if stage 11 "the best systems, for one microphone and for the array"; then
  train_network conformer-long data/fbank/train_clean clean+deltas long-conformer --noise data/noise/train \
    --snrs=-5,25 --clean-share 0.15 --auxiliary mask --auxiliary-weight 0.5 --epochs "$long_epochs"
  # O and OH sound the same and are equally likely, so the decoder's choice between them would be arbitrary.
  steps-py format-lm "${train[@]}" --word-loop --ties-by data/train_clean data/lang data/lang_ties
  for loop in test ties; do
    if [[ $loop == ties ]]; then first=long-conformer+ties; else first=long-conformer; fi
    grammar=$loop evaluate "$first" long-conformer data/fbank "${evaluated[@]}"
    evaluate_second_pass "$first+multi+sat" "$first" multi+sat data "${evaluated[@]}"
    [[ -d data/array_test ]] || continue
    for front in ch5 mask-mvdr; do
      add_filter_banks "$front"/array_{dev,test}
      grammar=$loop evaluate "$front+$first" long-conformer "data/fbank/$front" array_dev array_test
    done
    evaluate_second_pass "mask-mvdr+$first+multi+sat" "mask-mvdr+$first" multi+sat data/mask-mvdr array_dev array_test
  done
  steps-py pack "exp/$first+multi+sat/decode_dev_noisy" exp/best
  [[ ! -d data/array_test ]] || steps-py pack "exp/mask-mvdr+$first+multi+sat/decode_array_dev" exp/best_array
fi

if stage 12 "a small Conformer in a few minutes, by cross-entropy and by MMI"; then
  for objective in ce mmi; do
    train_network conformer-laptop data/fbank/train_clean clean+deltas "small-conformer-$objective" \
      --noise data/noise/train --set width=128 --set layers=4 --set dropout=0.1 --masking 1 --batch-frames 3000 \
      --epochs $((epochs / 6 + 1)) --objective "$objective"
    evaluate "small-conformer-$objective" "small-conformer-$objective" data/fbank "${evaluated[@]}"
  done
fi

if stage 20 "results"; then
  steps-py report exp
fi
