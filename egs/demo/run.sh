#!/usr/bin/env bash
# Connected digits from synthetic voices, in generated noise. It needs no corpus and no download.
set -euo pipefail
invoked_from=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")"

utterances=8  # N: utterances of each voice (8)
voices=60  # N: voices to use, 10 to 60 (60)
epochs=20  # N: of the network (20)

. ./path.sh
. ./cmd.sh
. "$root/local/common/recipe.sh"
parse_options "$invoked_from" "$@"
check_setup "$train_cmd" "$decode_cmd"

train=(--nj "$nj" --cmd "$train_cmd")
train_nnet=(--nj "$nj" --cmd "${nnet_cmd:-$train_cmd}")
decode=(--nj "$nj" --cmd "$decode_cmd" --by noise)
# The dev set comes first, because its decode chooses the weights for the others.
evaluated=(dev_noisy test_clean test_noisy)

if stage 1 "speech, noise and grammar"; then
  python3 -m local.demo.prepare --voices "$voices" --utterances "$utterances" data
  steps-py add-noise "${train[@]}" --noise white,pink,hum --snrs 15,10,5,0 data/train_clean data/train_noisy
  steps-py combine-data data/train_multi data/train_clean data/train_noisy
  steps-py add-noise "${train[@]}" --noise pink,brown --snrs 5,-5 --copies each-snr data/dev_clean data/dev_noisy
  steps-py add-noise "${train[@]}" --noise white,hum,bursts --snrs 5,-5 --copies each-snr --colour-db 6 \
    data/test_clean data/test_noisy
  steps-py prepare-lang "${train[@]}" data/dict "<UNK>" data/lang
  steps-py format-lm "${train[@]}" --word-loop data/lang data/lang_test
fi

if stage 2 "features"; then
  for set in train_clean train_multi "${evaluated[@]}"; do
    steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/$set"
  done
fi

if stage 3 "monophones trained on clean speech"; then
  dir=exp/clean+mono
  steps-py train-mono "${train[@]}" data/train_clean data/lang $dir
  steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
  for set in "${evaluated[@]}"; do
    steps-py decode "${decode[@]}" --dev $dir/decode_dev_noisy $dir/graph "data/$set" "$dir/decode_$set"
  done
fi

if stage 4 "multi-condition training, up to SAT"; then
  # Training leaves its own alignments, so no step aligns in between.
  steps-py train-mono "${train[@]}" data/train_multi data/lang exp/multi+mono
  steps-py train-deltas "${train[@]}" 100 750 data/train_multi data/lang exp/multi+mono exp/multi+deltas
  steps-py train-lda-mllt "${train[@]}" 200 1500 data/train_multi data/lang exp/multi+deltas exp/multi+lda
  steps-py train-sat "${train[@]}" 200 1500 data/train_multi data/lang exp/multi+lda exp/multi+sat
  for dir in exp/multi+mono exp/multi+sat; do
    steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
    for set in "${evaluated[@]}"; do
      steps-py decode "${decode[@]}" --dev $dir/decode_dev_noisy $dir/graph "data/$set" "$dir/decode_$set"
    done
  done
fi

if stage 5 "extended spectral subtraction and MLLR"; then
  for set in train_multi "${evaluated[@]}"; do
    steps-py denoise "${train[@]}" --method ess "data/$set" "data/ess/$set"
    steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/ess/$set"
  done
  dir=exp/multi+ess+mono
  steps-py train-mono "${train[@]}" data/ess/train_multi data/lang $dir
  steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
  for set in "${evaluated[@]}"; do
    steps-py decode "${decode[@]}" --dev $dir/decode_dev_noisy $dir/graph "data/ess/$set" "$dir/decode_$set"
    steps-py adapt "${decode[@]}" --method mllr --dev $dir+mllr/decode_dev_noisy --compare "$dir/decode_$set" \
      $dir/graph "data/ess/$set" "$dir/decode_$set" "$dir+mllr/decode_$set"
  done
fi

if stage 6 "a microphone array"; then
  rooms=(--snrs 0 --num-rooms 2 --max-t60 0.3)
  steps-py simulate-array "${train[@]}" "${rooms[@]}" --noise pink,brown --seed 1 data/dev_clean data/array_dev
  steps-py simulate-array "${train[@]}" "${rooms[@]}" --noise white,hum,bursts --seed 2 data/test_clean data/array_test
  for set in array_dev array_test; do
    steps-py beamform "${train[@]}" --microphones 5 "data/$set" "data/ch5/$set"
    steps-py beamform "${train[@]}" --method mask-mvdr "data/$set" "data/mask-mvdr/$set"
    for front_end in ch5 mask-mvdr; do
      dir=exp/$front_end+multi+sat
      steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/$front_end/$set"
      steps-py decode "${decode[@]}" --dev $dir/decode_array_dev --model-dir exp/multi+sat \
        exp/multi+sat/graph "data/$front_end/$set" "$dir/decode_$set"
    done
  done
fi

if stage 7 "VPS compensation for the clean-trained system"; then
  steps-py train-prior "${train[@]}" --num-gauss 64 --num-frames 40000 data/train_clean exp/prior
  dir=exp/clean+vps+mono
  for set in "${evaluated[@]}"; do
    steps-py compensate "${train[@]}" --method vps exp/prior "data/$set" "data/vps/$set"
    steps-py decode "${decode[@]}" --dev $dir/decode_dev_noisy --model-dir exp/clean+mono \
      exp/clean+mono/graph "data/vps/$set" "$dir/decode_$set"
  done
fi

if stage 8 "exemplar enhancement for the clean-trained system"; then
  python3 -m local.common.recover_noise data/train_multi data/noise
  steps-py make-exemplars "${train[@]}" --speech-exemplars $((8 * voices * utterances)) \
    --noise-exemplars $((2 * voices * utterances)) data/train_clean data/noise/train exp/exemplars/mel
  dir=exp/clean+mel+adaptive+mono
  for set in "${evaluated[@]}"; do
    steps-py enhance-exemplar "${train[@]}" --adaptive true exp/exemplars/mel "data/$set" "data/mel+adaptive/$set"
    steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/mel+adaptive/$set"
    steps-py decode "${decode[@]}" --dev $dir/decode_dev_noisy --model-dir exp/clean+mono \
      exp/clean+mono/graph "data/mel+adaptive/$set" "$dir/decode_$set"
  done
fi

if stage 9 "a Conformer, trained by MMI in ever new noise"; then
  for set in train_clean "${evaluated[@]}"; do
    steps-py subset-data --drop-features "data/$set" "data/fbank/$set"
    steps-py make-feats "${train[@]}" --type fbank --config conf/fbank.conf "data/fbank/$set"
  done
  dir=exp/conformer
  steps-py train-nnet "${train_nnet[@]}" --config "$root/conf/nnet/conformer-laptop.conf" --noise white,pink,hum \
    --made-up-share 0 --snrs=-8,20 --epochs "$epochs" --set width=96 --set layers=2 --set filters=16 \
    data/fbank/train_clean data/lang exp/clean+mono $dir
  steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
  for set in "${evaluated[@]}"; do
    steps-py decode "${decode[@]}" --dev $dir/decode_dev_noisy $dir/graph "data/fbank/$set" "$dir/decode_$set"
  done
fi

if stage 10 "all-combinations multi-band"; then
  for set in train_multi "${evaluated[@]}"; do
    steps-py subset-data --drop-features "data/$set" "data/bands/$set"
    steps-py make-feats "${train[@]}" --type plp --sub-bands 3 "data/bands/$set"
  done
  dir=exp/multi+acmb
  steps-py train-nnet "${train_nnet[@]}" --config "$root/conf/nnet/experts-laptop.conf" --set streams=3 \
    --epochs $((epochs / 4 + 1)) data/bands/train_multi data/lang exp/multi+mono $dir
  steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
  for set in "${evaluated[@]}"; do
    steps-py forward --nj "$nj" --cmd "$decode_cmd" --output posteriors $dir "data/bands/$set" "data/posteriors/$set"
    steps-py combine "${decode[@]}" --method full --weights entropy --dev $dir/decode_dev_noisy \
      "data/$set" $dir/graph "data/posteriors/$set" "$dir/decode_$set"
  done
fi

if stage 20 "results, on synthetic speech"; then
  steps-py pack exp/{multi+sat,conformer}/decode_dev_noisy exp/best
  steps-py report exp
fi
