# shellcheck shell=bash disable=SC2154  # train, decode and the sets come from run.sh
# What the stages of the CHiME-3 recipe share. Data directories are data/SET_FRONT_END, as in Kaldi.

# add_features FRONT_END SET...: MFCC in place, and filter banks in a copy under data/fbank.
# The training sets among them are joined into tr05_multi.
add_features() {
  local front=$1 set parts=() all=()
  for set in "${@:2}"; do
    if [[ $set == tr05* ]]; then parts+=("data/${set}_$front"); else all+=("${set}_$front"); fi
  done
  if ((${#parts[@]})); then
    steps-py combine-data "data/tr05_multi_$front" "${parts[@]}"
    all+=("tr05_multi_$front")
  fi
  for set in "${all[@]}"; do
    add_mfcc "data/$set"
  done
  add_filter_banks "${all[@]}"
}

# score_as_the_challenge SYSTEM FRONT_END [OPTION...]: one weight for all sets, from the dt05 sets pooled.
score_as_the_challenge() {
  local set pooled=() rules=(--word-ins-penalty 0 --ignore-words "<NOISE> <SPOKEN_NOISE> <UNK>" --by utt2env "${@:3}")
  for set in "${evaluated[@]}"; do
    [[ $set == dt05* ]] || continue
    pooled+=(--dev "exp/$1/decode_$set")
    [[ -d exp/$1/decode_$set/scoring_kaldi ]] ||
      steps-py score "${decode[@]}" "${rules[@]}" "data/${set}_$2" data/lang "exp/$1/decode_$set" >/dev/null
  done
  for set in "${evaluated[@]}"; do
    [[ -d data/${set}_$2 ]] || continue
    steps-py score "${decode[@]}" "${rules[@]}" "${pooled[@]}" --system "$1" --set "$set" \
      "data/${set}_$2" data/lang "exp/$1/decode_$set" | sed -n 1p
  done
}

# recognise SYSTEM MODEL FRONT_END [SAT_SYSTEM]: decode with exp/MODEL into exp/SYSTEM.
# A network gets filter banks, or with SAT_SYSTEM that system's speaker-adapted features.
recognise() {
  local model=exp/$2 features=data set
  [[ ! -f $model/nnet.json || -n ${4-} ]] || features=data/fbank
  steps-py make-graph --cmd "$decode_cmd" data/lang_test "$model" "$model/graph"
  for set in "${evaluated[@]}"; do
    [[ -d data/${set}_$3 ]] || continue
    steps-py decode "${decode[@]}" --skip-scoring true --model-dir "$model" ${4:+--transform-dir "exp/$4/decode_$set"} \
      "$model/graph" "$features/${set}_$3" "exp/$1/decode_$set"
  done
  score_as_the_challenge "$1" "$3"
}

# train_on_beamformer METHOD: data/SET_METHOD for every set, and GMMs up to exp/METHOD+sat with their results.
train_on_beamformer() {
  local set
  for set in "${sets[@]}"; do
    steps-py beamform "${train[@]}" --method "$1" "data/${set}_array" "data/${set}_$1"
  done
  add_features "$1" "${sets[@]}"
  train_gmms "$1" "data/tr05_multi_$1" "$leaves" "$gaussians"
  recognise "$1+sat" "$1+sat" "$1"
}
