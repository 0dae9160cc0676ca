#!/usr/bin/env bash
# Connected digits from synthetic voices, in generated noise. It needs no corpus and no download.
set -euo pipefail
invoked_from=$PWD && cd "$(dirname "${BASH_SOURCE[0]}")"

utterances=8  # N: utterances of each voice (8)
voices=60  # N: voices to use, 10 to 60 (60)
epochs=20  # N: of the network (20)

. ./path.sh
. ./cmd.sh
. "$root/local/common/recipe.sh"
. "$root/local/common/gmm.sh"
. "$root/local/common/nnet.sh"
parse_options "$@"

sets=(dev_noisy test_clean test_noisy)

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
  for set in train_clean train_multi "${sets[@]}"; do
    add_mfcc "data/$set"
  done
fi

if stage 3 "monophones trained on clean speech"; then
  steps-py train-mono "${train[@]}" data/train_clean data/lang exp/clean+mono
  evaluate clean+mono clean+mono data "${sets[@]}"
fi

if stage 4 "multi-condition training, up to SAT"; then
  train_gmms multi data/train_multi 200 1500
  evaluate multi+mono multi+mono data "${sets[@]}"
  evaluate multi+sat multi+sat data "${sets[@]}"
fi

if stage 5 "extended spectral subtraction and MLLR"; then
  for set in train_multi "${sets[@]}"; do
    steps-py denoise "${train[@]}" --method ess "data/$set" "data/ess/$set"
    add_mfcc "data/ess/$set"
  done
  steps-py train-mono "${train[@]}" data/ess/train_multi data/lang exp/multi+ess+mono
  evaluate multi+ess+mono multi+ess+mono data/ess "${sets[@]}"
  evaluate_mllr multi+ess+mono data/ess "${sets[@]}"
fi

if stage 6 "a microphone array"; then
  record=(steps-py simulate-array "${train[@]}" --snrs 0 --num-rooms 2 --max-t60 0.3)
  "${record[@]}" --noise pink,brown --seed 1 data/dev_clean data/array_dev
  "${record[@]}" --noise white,hum,bursts --seed 2 data/test_clean data/array_test
  evaluate_beamformers multi+sat ch5 mask-mvdr
fi

if stage 7 "VPS compensation for the clean-trained system"; then
  steps-py train-prior "${train[@]}" --num-gauss 64 --num-frames 40000 data/train_clean exp/prior
  for set in "${sets[@]}"; do
    steps-py compensate "${train[@]}" --method vps exp/prior "data/$set" "data/vps/$set"
  done
  evaluate clean+vps+mono clean+mono data/vps "${sets[@]}"
fi

if stage 8 "exemplar enhancement for the clean-trained system"; then
  python3 -m local.common.recover_noise data/train_multi data/noise
  steps-py make-exemplars "${train[@]}" --speech-exemplars $((8 * voices * utterances)) \
    --noise-exemplars $((2 * voices * utterances)) data/train_clean data/noise/train exp/exemplars/mel
  enhance_with_exemplars mel+adaptive mel true "${sets[@]}"
  evaluate clean+mel+adaptive+mono clean+mono data/mel+adaptive "${sets[@]}"
fi

if stage 9 "a Conformer, trained by MMI in ever new noise"; then
  add_filter_banks train_clean "${sets[@]}"
  train_network conformer-laptop data/fbank/train_clean clean+mono conformer --noise white,pink,hum \
    --made-up-share 0 --snrs=-8,20 --epochs "$epochs" --set width=96 --set layers=2 --set filters=16
  evaluate conformer conformer data/fbank "${sets[@]}"
fi

if stage 10 "all-combinations multi-band"; then
  for set in train_multi "${sets[@]}"; do
    steps-py subset-data --drop-features "data/$set" "data/bands/$set"
    steps-py make-feats "${train[@]}" --type plp --sub-bands 3 "data/bands/$set"
  done
  train_network experts-laptop data/bands/train_multi multi+mono multi+acmb --set streams=3 --epochs $((epochs / 4 + 1))
  steps-py make-graph --cmd "$decode_cmd" data/lang_test exp/multi+acmb exp/multi+acmb/graph
  for set in "${sets[@]}"; do
    steps-py forward "${decode[@]}" --output posteriors exp/multi+acmb "data/bands/$set" "data/posteriors/$set"
    scoring_options multi+acmb dev_noisy "data/$set"
    steps-py combine "${decode[@]}" "${scoring[@]}" --method full --weights entropy \
      "data/$set" exp/multi+acmb/graph "data/posteriors/$set" "exp/multi+acmb/decode_$set"
  done
fi

if stage 20 "results, on synthetic speech"; then
  steps-py pack exp/{multi+sat,conformer}/decode_dev_noisy exp/best
  steps-py report exp
fi
