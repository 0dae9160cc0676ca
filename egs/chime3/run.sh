#!/usr/bin/env bash
# CHiME-3: beamforming and exemplar enhancement before GMM, DNN and CNN-DNN back ends; then our best system.
set -euo pipefail
invoked_from=$PWD && cd "$(dirname "${BASH_SOURCE[0]}")"

corpus=  # DIR: CHiME-3 or the CHiME-4 package, as it unpacks
lm=  # FILE: an ARPA language model in place of WSJ0's 5k trigram
enhanced=  # DIR: your own enhancement, laid out as the corpus's data/audio/16kHz/enhanced
track=6  # N: CHiME-4's track, by its number of test channels (6)
leaves=2500  # N: tied states (2500)
gaussians=15000  # N: Gaussians (15000)
networks=paper  # SIZE: paper or laptop (paper)
epochs=12  # N: for those (12)
best_epochs=40  # N: for our best network (40)
spaces=mel,dft,ms  # LIST: exemplar spaces (mel,dft,ms)
exemplars=10000  # N: of speech; noise has half as many (10000)
retrain=true  # BOOL: train a CNN-DNN on each exemplar setting's output (true)

. ./path.sh
. ./cmd.sh
. "$root/local/common/recipe.sh"
. "$root/local/common/gmm.sh"
. "$root/local/common/nnet.sh"
. "$root/local/chime3/stages.sh"
parse_options "$@"

if stage 1 "data directories and lexicon"; then
  [[ -n $corpus ]] || die "give --corpus. README.md says how to make a stand-in."
  python3 -m local.chime3.prepare --track "$track" ${lm:+--lm "$lm"} ${enhanced:+--enhanced "$enhanced"} \
    "$corpus" data
fi

[[ -f data/sets ]] || die "run stage 1 first."
mapfile -t sets <data/sets
mapfile -t evaluated < <(grep -v ^tr05 data/sets)

if stage 2 "language models"; then
  steps-py prepare-lang "${train[@]}" data/dict "<SPOKEN_NOISE>" data/lang
  steps-py format-lm "${train[@]}" --prune 1e-7 data/lang data/lm data/lang_test
  steps-py format-lm "${train[@]}" data/lang data/lm data/lang_unpruned
fi

if stage 3 "GMMs on channel 5"; then
  add_features noisy "${sets[@]}"
  train_gmms ch5 data/tr05_multi_noisy "$leaves" "$gaussians"
  recognise ch5+sat ch5+sat noisy
fi

if stage 4 "GMMs on the baseline beamformer"; then
  train_on_beamformer srp-mvdr
fi

if stage 5 "DNN and CNN-DNN on the baseline beamformer"; then
  train_network "dnn-$networks" data/tr05_multi_srp-mvdr srp-mvdr+sat srp-mvdr+dnn --epochs "$epochs" --fmllr true
  recognise srp-mvdr+dnn srp-mvdr+dnn srp-mvdr srp-mvdr+sat
  train_network "cnn-dnn-$networks" data/fbank/tr05_multi_srp-mvdr srp-mvdr+sat srp-mvdr+cnn-dnn --epochs "$epochs"
  recognise srp-mvdr+cnn-dnn srp-mvdr+cnn-dnn srp-mvdr
fi

if [[ -d data/tr05_orig_clean && -d data/backgrounds ]] && stage 6 "exemplars: three spaces, fixed and adaptive"; then
  if [[ $retrain == true ]]; then cleaned=("${sets[@]}"); else cleaned=("${evaluated[@]}"); fi
  for space in ${spaces//,/ }; do
    steps-py make-exemplars "${train[@]}" --space "$space" --speech-exemplars "$exemplars" \
      --noise-exemplars $((exemplars / 2)) data/tr05_orig_clean data/backgrounds "exp/exemplars/$space"
    for adaptive in false true; do
      front=srp-mvdr+$space model=srp-mvdr+cnn-dnn
      [[ $adaptive == false ]] || front+=+adaptive
      for set in "${cleaned[@]}"; do
        steps-py enhance-exemplar "${train[@]}" --adaptive "$adaptive" "exp/exemplars/$space" \
          "data/${set}_srp-mvdr" "data/${set}_$front"
      done
      add_features "$front" "${cleaned[@]}"
      if [[ $retrain == true ]]; then
        model=$front+cnn-dnn
        train_network "cnn-dnn-$networks" "data/fbank/tr05_multi_$front" srp-mvdr+sat "$model" --epochs "$epochs"
      fi
      recognise "$front+cnn-dnn" "$model" "$front"
    done
  done
fi

if stage 7 "our best front end and network, the unpruned language model, and a second pass"; then
  train_on_beamformer mask-mvdr
  noise=""
  [[ ! -d data/backgrounds ]] || noise=data/backgrounds
  train_network "conformer-$networks" data/fbank/tr05_multi_mask-mvdr mask-mvdr+sat mask-mvdr+conformer \
    --epochs "$best_epochs" --noise "$noise" --snrs 5,30 --clean-share 0.5 --splice 0.25
  recognise mask-mvdr+conformer mask-mvdr+conformer mask-mvdr
  for set in "${evaluated[@]}"; do
    steps-py rescore "${decode[@]}" --skip-scoring true data/lang_test data/lang_unpruned "data/${set}_mask-mvdr" \
      "exp/mask-mvdr+conformer/decode_$set" "exp/mask-mvdr+conformer+rescore/decode_$set"
  done
  score_as_the_challenge mask-mvdr+conformer+rescore mask-mvdr
  for set in "${evaluated[@]}"; do
    decode_in_lattices mask-mvdr+conformer+rescore+sat mask-mvdr+conformer+rescore mask-mvdr+sat \
      "data/${set}_mask-mvdr" "$set" --skip-scoring true
  done
  score_as_the_challenge mask-mvdr+conformer+rescore+sat mask-mvdr --max-lmwt 40
fi

if [[ -n $enhanced ]] && stage 8 "your own enhancement, with the models of stage 7"; then
  own=()
  for set in "${evaluated[@]}"; do [[ ! -d data/${set}_own ]] || own+=("$set"); done
  ((${#own[@]})) || die "run stage 1 with --enhanced first."
  add_features own "${own[@]}"
  for model in sat conformer; do
    [[ ! -f exp/mask-mvdr+$model/final.mdl ]] || recognise "own+$model" "mask-mvdr+$model" own
  done
fi

if stage 20 "results"; then
  steps-py report exp >/dev/null
  python3 -m local.chime3.tables data/lang_test exp/report
fi
