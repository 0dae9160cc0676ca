#!/usr/bin/env bash
# CHiME-3: beamforming and exemplar enhancement before GMM, DNN and CNN-DNN back ends; then our best system.
set -euo pipefail
invoked_from=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")"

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
parse_options "$invoked_from" "$@"
check_setup "$train_cmd" "$decode_cmd"

train=(--nj "$nj" --cmd "$train_cmd")
train_nnet=(--nj "$nj" --cmd "${nnet_cmd:-$train_cmd}")
decode=(--nj "$nj" --cmd "$decode_cmd")

if stage 1 "data directories and lexicon"; then
  [[ -n $corpus ]] || die "give --corpus. README.md says how to make a stand-in."
  python3 -m local.chime3.prepare --track "$track" ${lm:+--lm "$lm"} ${enhanced:+--enhanced "$enhanced"} \
    "$corpus" data
fi

# Stage 1 listed the sets that this copy of the corpus has. Data directories are named data/SET_FRONT_END, as in Kaldi.
[[ -f data/sets ]] || die "run stage 1 first."
mapfile -t sets <data/sets
mapfile -t evaluated < <(grep -v ^tr05 data/sets)

if stage 2 "language models"; then
  steps-py prepare-lang "${train[@]}" data/dict "<SPOKEN_NOISE>" data/lang
  steps-py format-lm "${train[@]}" --prune 1e-7 data/lang data/lm data/lang_test
  steps-py format-lm "${train[@]}" data/lang data/lm data/lang_unpruned
fi

if stage 3 "GMMs on channel 5"; then
  bash "$root/local/chime3/make_feats.sh" noisy "${sets[*]}" "${train[@]}"
  bash "$root/local/common/train_gmms.sh" "$leaves" "$gaussians" data/tr05_multi_noisy exp/ch5 "${train[@]}"
  dir=exp/ch5+sat
  steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
  for set in "${evaluated[@]}"; do
    steps-py decode "${decode[@]}" --skip-scoring true $dir/graph "data/${set}_noisy" "$dir/decode_$set"
  done
  bash "$root/local/chime3/score.sh" $dir noisy "${evaluated[*]}" "${decode[@]}"
fi

if stage 4 "GMMs on the baseline beamformer"; then
  for set in "${sets[@]}"; do
    steps-py beamform "${train[@]}" --method srp-mvdr "data/${set}_array" "data/${set}_srp-mvdr"
  done
  bash "$root/local/chime3/make_feats.sh" srp-mvdr "${sets[*]}" "${train[@]}"
  bash "$root/local/common/train_gmms.sh" "$leaves" "$gaussians" data/tr05_multi_srp-mvdr exp/srp-mvdr "${train[@]}"
  dir=exp/srp-mvdr+sat
  steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
  for set in "${evaluated[@]}"; do
    steps-py decode "${decode[@]}" --skip-scoring true $dir/graph "data/${set}_srp-mvdr" "$dir/decode_$set"
  done
  bash "$root/local/chime3/score.sh" $dir srp-mvdr "${evaluated[*]}" "${decode[@]}"
fi

if stage 5 "DNN and CNN-DNN on the baseline beamformer"; then
  dir=exp/srp-mvdr+dnn
  steps-py train-nnet "${train_nnet[@]}" --config "$root/conf/nnet/dnn-$networks.conf" --epochs "$epochs" --fmllr true \
    data/tr05_multi_srp-mvdr data/lang exp/srp-mvdr+sat $dir
  steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
  for set in "${evaluated[@]}"; do
    steps-py decode "${decode[@]}" --skip-scoring true --transform-dir "exp/srp-mvdr+sat/decode_$set" \
      $dir/graph "data/${set}_srp-mvdr" "$dir/decode_$set"
  done
  bash "$root/local/chime3/score.sh" $dir srp-mvdr "${evaluated[*]}" "${decode[@]}"

  dir=exp/srp-mvdr+cnn-dnn
  steps-py train-nnet "${train_nnet[@]}" --config "$root/conf/nnet/cnn-dnn-$networks.conf" --epochs "$epochs" \
    data/fbank/tr05_multi_srp-mvdr data/lang exp/srp-mvdr+sat $dir
  steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
  for set in "${evaluated[@]}"; do
    steps-py decode "${decode[@]}" --skip-scoring true $dir/graph "data/fbank/${set}_srp-mvdr" "$dir/decode_$set"
  done
  bash "$root/local/chime3/score.sh" $dir srp-mvdr "${evaluated[*]}" "${decode[@]}"
fi

if [[ -d data/tr05_orig_clean && -d data/backgrounds ]] && stage 6 "exemplars: three spaces, fixed and adaptive"; then
  if [[ $retrain == true ]]; then cleaned=("${sets[@]}"); else cleaned=("${evaluated[@]}"); fi
  for space in ${spaces//,/ }; do
    steps-py make-exemplars "${train[@]}" --space "$space" --speech-exemplars "$exemplars" \
      --noise-exemplars $((exemplars / 2)) data/tr05_orig_clean data/backgrounds "exp/exemplars/$space"
    for adaptive in false true; do
      if [[ $adaptive == true ]]; then front_end=srp-mvdr+$space+adaptive; else front_end=srp-mvdr+$space; fi
      for set in "${cleaned[@]}"; do
        steps-py enhance-exemplar "${train[@]}" --adaptive $adaptive "exp/exemplars/$space" \
          "data/${set}_srp-mvdr" "data/${set}_$front_end"
      done
      bash "$root/local/chime3/make_feats.sh" "$front_end" "${cleaned[*]}" "${train[@]}"
      dir=exp/$front_end+cnn-dnn
      model=exp/srp-mvdr+cnn-dnn
      if [[ $retrain == true ]]; then
        model=$dir
        steps-py train-nnet "${train_nnet[@]}" --config "$root/conf/nnet/cnn-dnn-$networks.conf" --epochs "$epochs" \
          "data/fbank/tr05_multi_$front_end" data/lang exp/srp-mvdr+sat "$model"
        steps-py make-graph --cmd "$decode_cmd" data/lang_test "$model" "$model/graph"
      fi
      for set in "${evaluated[@]}"; do
        steps-py decode "${decode[@]}" --skip-scoring true --model-dir "$model" \
          "$model/graph" "data/fbank/${set}_$front_end" "$dir/decode_$set"
      done
      bash "$root/local/chime3/score.sh" "$dir" "$front_end" "${evaluated[*]}" "${decode[@]}"
    done
  done
fi

if stage 7 "our best front end and network, the unpruned language model, and a second pass"; then
  for set in "${sets[@]}"; do
    steps-py beamform "${train[@]}" --method mask-mvdr "data/${set}_array" "data/${set}_mask-mvdr"
  done
  bash "$root/local/chime3/make_feats.sh" mask-mvdr "${sets[*]}" "${train[@]}"
  bash "$root/local/common/train_gmms.sh" "$leaves" "$gaussians" data/tr05_multi_mask-mvdr exp/mask-mvdr "${train[@]}"
  gmm=exp/mask-mvdr+sat
  network=exp/mask-mvdr+conformer
  rescored=$network+rescore
  second=$rescored+sat
  if [[ -d data/backgrounds ]]; then noise=data/backgrounds; else noise=""; fi
  steps-py train-nnet "${train_nnet[@]}" --config "$root/conf/nnet/conformer-$networks.conf" --epochs "$best_epochs" \
    --noise "$noise" --snrs 5,30 --clean-share 0.5 --splice 0.25 data/fbank/tr05_multi_mask-mvdr data/lang $gmm $network
  steps-py make-graph --cmd "$decode_cmd" data/lang_test $gmm $gmm/graph
  steps-py make-graph --cmd "$decode_cmd" data/lang_test $network $network/graph
  for set in "${evaluated[@]}"; do
    data=data/${set}_mask-mvdr
    steps-py decode "${decode[@]}" --skip-scoring true $gmm/graph "$data" "$gmm/decode_$set"
    steps-py decode "${decode[@]}" --skip-scoring true \
      $network/graph "data/fbank/${set}_mask-mvdr" "$network/decode_$set"
    steps-py rescore "${decode[@]}" --skip-scoring true data/lang_test data/lang_unpruned "$data" \
      "$network/decode_$set" "$rescored/decode_$set"
    steps-py make-graph "${decode[@]}" --lattices "$rescored/decode_$set" data/lang $gmm "$second/graph_$set"
    steps-py decode "${decode[@]}" --skip-scoring true --model-dir $gmm \
      "$second/graph_$set" "$data" "$second/decode_$set"
  done
  for dir in $gmm $network $rescored; do
    bash "$root/local/chime3/score.sh" "$dir" mask-mvdr "${evaluated[*]}" "${decode[@]}"
  done
  # The GMM has added its scores to the network's. It is the weaker model, so it needs high weights against it.
  bash "$root/local/chime3/score.sh" $second mask-mvdr "${evaluated[*]}" "${decode[@]}" --max-lmwt 40
fi

if [[ -n $enhanced ]] && stage 8 "your own enhancement, with the models of stage 7"; then
  own_sets=()
  for set in "${evaluated[@]}"; do
    if [[ -d data/${set}_own ]]; then own_sets+=("$set"); fi
  done
  ((${#own_sets[@]} > 0)) || die "run stage 1 with --enhanced first."
  bash "$root/local/chime3/make_feats.sh" own "${own_sets[*]}" "${train[@]}"
  declare -A features_of=([sat]=data [conformer]=data/fbank)
  for back_end in sat conformer; do
    model=exp/mask-mvdr+$back_end
    [[ -f $model/final.mdl ]] || continue
    steps-py make-graph --cmd "$decode_cmd" data/lang_test $model $model/graph
    for set in "${own_sets[@]}"; do
      steps-py decode "${decode[@]}" --skip-scoring true --model-dir $model \
        $model/graph "${features_of[$back_end]}/${set}_own" "exp/own+$back_end/decode_$set"
    done
    bash "$root/local/chime3/score.sh" exp/own+$back_end own "${own_sets[*]}" "${decode[@]}"
  done
fi

if stage 20 "results"; then
  steps-py report exp >/dev/null
  python3 -m local.chime3.tables data/lang_test exp/report
fi
