#!/usr/bin/env bash
# VPS, VTS and CDCN on the CMU Census database (AN4): a clean-trained recogniser in white noise from 0 to 25 dB, and
# in real noise with a changed channel. What is not given is downloaded.
set -euo pipefail
invoked_from=$PWD && cd "$(dirname "${BASH_SOURCE[0]}")"

corpus=  # DIR: AN4, with etc/ and wav/
noise=  # DIR: noise recordings; or folders train, dev, seen and unseen of them
sets=  # DIR: ready data directories, as for the an4 recipe and with dev_clean, in place of --noise
snrs=0,5,10,15,20,25  # LIST: SNRs of the white noise in dB (0,5,10,15,20,25)
draws=3  # N: draws of white noise for each test utterance and SNR (3)

. ./path.sh
. ./cmd.sh
. "$root/local/common/recipe.sh"
. "$root/local/an4/stages.sh"
. "$root/local/common/gmm.sh"
parse_options "$@"

white=(dev_white test_white test_clean)
real=(dev_noisy test_seen test_unseen)
decode+=(--beam 11 --lattice-beam 3)

# train_triphones NAME DATA [OPTION...]: the recogniser of this recipe, in exp/NAME.
train_triphones() {
  steps-py train-mono "${train[@]}" "${@:3}" "$2" data/lang "exp/mono/$1"
  steps-py train-deltas "${train[@]}" 500 3000 "$2" data/lang "exp/mono/$1" "exp/$1"
}

if stage 0 "downloads"; then
  download_what_is_not_given
fi

if stage 1 "data, noise and features"; then
  prepare_an4
  mix=(steps-py add-noise "${train[@]}" --noise white --snr-above-hz 80 --snrs "$snrs" --copies each-snr)
  "${mix[@]}" data/dev_clean data/dev_white
  "${mix[@]}" --draws "$draws" data/test_clean data/test_white
  for set in train_clean "${white[@]}" "${real[@]}"; do
    steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/$set"
  done
fi

if stage 2 "the clean recogniser, with mean normalisation alone"; then
  train_triphones cmn data/train_clean
  evaluate cmn cmn data "${white[@]}"
  evaluate cmn cmn data "${real[@]}"
fi

if stage 3 "feature compensation, each method tested against the one before"; then
  steps-py train-prior "${train[@]}" data/train_clean exp/prior
  before=cmn
  for method in cdcn vts vps; do
    for set in "${white[@]}" "${real[@]}"; do
      steps-py compensate "${train[@]}" --method "$method" exp/prior "data/$set" "data/$method/$set"
    done
    against=$before evaluate "$method" cmn "data/$method" "${white[@]}"
    against=$before evaluate "$method" cmn "data/$method" "${real[@]}"
    before=$method
  done
fi

if stage 4 "matched training at each SNR, as the ceiling"; then
  for snr in ${snrs//,/ }; do
    data=data/matched/$snr
    steps-py add-noise "${train[@]}" --noise white --snr-above-hz 80 --snrs "$snr" data/train_clean "$data/train"
    steps-py make-feats "${train[@]}" --config conf/mfcc.conf "$data/train"
    steps-py subset-data --where "utt2snr=$snr" data/dev_white "$data/dev_white"
    steps-py subset-data --where "utt2snr=$snr" data/test_white "$data/test_white"
    train_triphones "matched-${snr}dB" "$data/train"
    evaluate "matched-${snr}dB" "matched-${snr}dB" "$data" dev_white test_white
  done
fi

if stage 5 "model compensation, of a recogniser without mean normalisation"; then
  train_triphones plain data/train_clean --cmvn-opts=--norm-means=false
  steps-py make-graph --cmd "$decode_cmd" data/lang_test exp/plain exp/plain/graph
  for system in model-pmc model-vts model-vps; do
    case $system in
      model-vps) how=(--method vts --moments vps) ;;
      *) how=(--method "${system#model-}") ;;
    esac
    for set in "${real[@]}" test_clean; do
      scoring_options "$system" dev_noisy "data/$set"
      steps-py adapt "${decode[@]}" "${scoring[@]}" "${how[@]}" --model-dir exp/plain \
        exp/plain/graph "data/$set" "exp/$system/decode_$set"
    done
  done
fi

if stage 20 "results and figures"; then
  steps-py report exp
  python3 -m local.census.figures exp/report
fi
