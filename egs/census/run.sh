#!/usr/bin/env bash
# VPS, VTS and CDCN on the CMU Census database (AN4): a clean-trained recogniser in white noise from 0 to 25 dB, and
# in real noise with a changed channel. What is not given is downloaded.
set -euo pipefail
invoked_from=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")"

corpus=  # DIR: AN4, with etc/ and wav/
noise=  # DIR: noise recordings; or folders train, dev, seen and unseen of them
sets=  # DIR: ready data directories, as for the an4 recipe and with dev_clean, in place of --noise
snrs=0,5,10,15,20,25  # LIST: SNRs of the white noise in dB (0,5,10,15,20,25)
draws=3  # N: draws of white noise for each test utterance and SNR (3)

. ./path.sh
. ./cmd.sh
. "$root/local/common/recipe.sh"
parse_options "$invoked_from" "$@"
check_setup "$train_cmd" "$decode_cmd"

train=(--nj "$nj" --cmd "$train_cmd")
decode=(--nj "$nj" --cmd "$decode_cmd" --beam 11 --lattice-beam 3 --by noise)
# Each dev set comes before the sets that it chooses the weights for.
evaluated=(dev_white test_white test_clean dev_noisy test_seen test_unseen)
declare -A dev_of=(
  [dev_white]=dev_white [test_white]=dev_white [test_clean]=dev_white
  [dev_noisy]=dev_noisy [test_seen]=dev_noisy [test_unseen]=dev_noisy
)
white_noise=(--noise white --snr-above-hz 80)

if [[ -z $sets ]] && stage 0 "downloads"; then
  [[ -n $corpus ]] || python3 -m local.common.download an4 downloads
  [[ -n $noise ]] || python3 -m local.common.download esc10 downloads
fi

if stage 1 "data, noise and features"; then
  bash "$root/local/an4/make_sets.sh" "$corpus" "$noise" "$sets" "${train[@]}"
  steps-py prepare-lang "${train[@]}" data/dict "<UNK>" data/lang
  steps-py format-lm "${train[@]}" --word-loop data/lang data/lang_test
  steps-py add-noise "${train[@]}" "${white_noise[@]}" --snrs "$snrs" --copies each-snr data/dev_clean data/dev_white
  steps-py add-noise "${train[@]}" "${white_noise[@]}" --snrs "$snrs" --copies each-snr --draws "$draws" \
    data/test_clean data/test_white
  for set in train_clean "${evaluated[@]}"; do
    steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/$set"
  done
fi

if stage 2 "the clean recogniser, with mean normalisation alone"; then
  steps-py train-mono "${train[@]}" data/train_clean data/lang exp/mono/cmn
  steps-py train-deltas "${train[@]}" 500 3000 data/train_clean data/lang exp/mono/cmn exp/cmn
  steps-py make-graph --cmd "$decode_cmd" data/lang_test exp/cmn exp/cmn/graph
  for set in "${evaluated[@]}"; do
    steps-py decode "${decode[@]}" --dev "exp/cmn/decode_${dev_of[$set]}" \
      exp/cmn/graph "data/$set" "exp/cmn/decode_$set"
  done
fi

if stage 3 "feature compensation, each method tested against the one before"; then
  steps-py train-prior "${train[@]}" data/train_clean exp/prior
  before=cmn
  for method in cdcn vts vps; do
    for set in "${evaluated[@]}"; do
      steps-py compensate "${train[@]}" --method $method exp/prior "data/$set" "data/$method/$set"
      steps-py decode "${decode[@]}" --dev "exp/$method/decode_${dev_of[$set]}" --compare "exp/$before/decode_$set" \
        --model-dir exp/cmn exp/cmn/graph "data/$method/$set" "exp/$method/decode_$set"
    done
    before=$method
  done
fi

if stage 4 "matched training at each SNR, as the ceiling"; then
  for snr in ${snrs//,/ }; do
    data=data/matched/$snr
    mono=exp/mono/matched-${snr}dB
    dir=exp/matched-${snr}dB
    steps-py add-noise "${train[@]}" "${white_noise[@]}" --snrs "$snr" data/train_clean "$data/train"
    steps-py make-feats "${train[@]}" --config conf/mfcc.conf "$data/train"
    steps-py train-mono "${train[@]}" "$data/train" data/lang "$mono"
    steps-py train-deltas "${train[@]}" 500 3000 "$data/train" data/lang "$mono" "$dir"
    steps-py make-graph --cmd "$decode_cmd" data/lang_test "$dir" "$dir/graph"
    for set in dev_white test_white; do
      steps-py subset-data --where "utt2snr=$snr" "data/$set" "$data/$set"
      steps-py decode "${decode[@]}" --dev "$dir/decode_dev_white" "$dir/graph" "$data/$set" "$dir/decode_$set"
    done
  done
fi

if stage 5 "model compensation, of a recogniser without mean normalisation"; then
  steps-py train-mono "${train[@]}" --cmvn-opts=--norm-means=false data/train_clean data/lang exp/mono/plain
  steps-py train-deltas "${train[@]}" 500 3000 data/train_clean data/lang exp/mono/plain exp/plain
  steps-py make-graph --cmd "$decode_cmd" data/lang_test exp/plain exp/plain/graph
  for set in dev_noisy test_seen test_unseen test_clean; do
    steps-py adapt "${decode[@]}" --method pmc --dev exp/model-pmc/decode_dev_noisy --model-dir exp/plain \
      exp/plain/graph data/$set exp/model-pmc/decode_$set
    steps-py adapt "${decode[@]}" --method vts --dev exp/model-vts/decode_dev_noisy --model-dir exp/plain \
      exp/plain/graph data/$set exp/model-vts/decode_$set
    steps-py adapt "${decode[@]}" --method vts --moments vps --dev exp/model-vps/decode_dev_noisy \
      --model-dir exp/plain exp/plain/graph data/$set exp/model-vps/decode_$set
  done
fi

if stage 20 "results and figures"; then
  steps-py report exp
  python3 -m local.census.figures exp/report
fi
