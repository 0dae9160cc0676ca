# shellcheck shell=bash disable=SC2154  # train and decode come from recipe.sh
# The GMM systems that recipes share. A system lives in exp/NAME, and its name lists its parts.

# add_mfcc DATA...: a recipe may set the array $feature_options.
add_mfcc() {
  local data
  for data in "$@"; do steps-py make-feats "${train[@]}" --config conf/mfcc.conf "${feature_options[@]}" "$data"; done
}

# train_triphones PREFIX DATA LEAVES GAUSSIANS: exp/PREFIX+mono and +deltas.
# Training leaves its own alignments, so no step needs to align in between.
train_triphones() {
  steps-py train-mono "${train[@]}" "$2" data/lang "exp/$1+mono"
  steps-py train-deltas "${train[@]}" "$3" "$4" "$2" data/lang "exp/$1+mono" "exp/$1+deltas"
}

# train_gmms PREFIX DATA LEAVES GAUSSIANS: those at half the size, then exp/PREFIX+lda and +sat.
train_gmms() {
  local exp=exp/$1 data=$2 size=("$3" "$4")
  train_triphones "$1" "$data" $(($3 / 2)) $(($4 / 2))
  steps-py train-lda-mllt "${train[@]}" "${size[@]}" "$data" data/lang "$exp+deltas" "$exp+lda"
  steps-py train-sat "${train[@]}" "${size[@]}" "$data" data/lang "$exp+lda" "$exp+sat"
}

# scoring_options SYSTEM DEV_SET DATA: sets $scoring, so that the dev set alone chooses the weights.
# With $against set to another system, the two are also compared in a paired test. The array $more_scoring
# may hold further options.
scoring_options() {
  scoring=(--system "$1" --dev "exp/$1/decode_$2" "${more_scoring[@]}")
  [[ ! -f $3/utt2snr ]] || scoring+=(--by utt2snr --by utt2noise)
  [[ -z ${against-} ]] || scoring+=(--compare "exp/$against/decode_${3##*/}")
}

# evaluate SYSTEM MODEL DATA_ROOT DEV_SET TEST_SET...: decode with exp/MODEL into exp/SYSTEM.
# With $grammar set, data/lang_$grammar stands in for data/lang_test.
evaluate() {
  local system=$1 model=exp/$2 root=$3 dev=$4 set
  local graph=$model/graph${grammar:+_$grammar}
  steps-py make-graph --cmd "$decode_cmd" "data/lang_${grammar:-test}" "$model" "$graph"
  for set in "${@:4}"; do
    scoring_options "$system" "$dev" "$root/$set"
    steps-py decode "${decode[@]}" "${scoring[@]}" --model-dir "$model" \
      "$graph" "$root/$set" "exp/$system/decode_$set"
  done
}

# evaluate_mllr MODEL DATA_ROOT DEV_SET TEST_SET...: adapt on the decodes of exp/MODEL, into exp/MODEL+mllr.
# The array $mllr_options may hold options for that.
evaluate_mllr() {
  local system=$1+mllr against=$1 model=exp/$1 root=$2 dev=$3 set
  for set in "${@:3}"; do
    scoring_options "$system" "$dev" "$root/$set"
    steps-py adapt --method mllr "${decode[@]}" "${scoring[@]}" "${mllr_options[@]}" \
      "$model/graph" "$root/$set" "$model/decode_$set" "exp/$system/decode_$set"
  done
}

# evaluate_beamformers MODEL METHOD...: on data/array_dev and data/array_test. The method chN is microphone N alone.
evaluate_beamformers() {
  local model=$1 method set how
  for method in "${@:2}"; do
    if [[ $method == ch* ]]; then how=(--microphones "${method#ch}"); else how=(--method "$method"); fi
    for set in array_dev array_test; do
      steps-py beamform "${train[@]}" "${how[@]}" "data/$set" "data/$method/$set"
      add_mfcc "data/$method/$set"
    done
    evaluate "$method+$model" "$model" "data/$method" array_dev array_test
  done
}

# enhance_with_exemplars NAME SPACE ADAPTIVE SET...: data/NAME/SET with features, from exp/exemplars/SPACE.
enhance_with_exemplars() {
  local set
  for set in "${@:4}"; do
    steps-py enhance-exemplar "${train[@]}" --adaptive "$3" "exp/exemplars/$2" "data/$set" "data/$1/$set"
    add_mfcc "data/$1/$set"
  done
}

# combine_decodes SYSTEM METHOD "DEV_SET TEST_SET..." MEMBER...
combine_decodes() {
  local set members=("${@:4}")
  members=("${members[@]/#/exp/}")
  for set in $3; do
    scoring_options "$1" "${3%% *}" "data/$set"
    steps-py combine "${decode[@]}" "${scoring[@]}" --method "$2" \
      "data/$set" data/lang_test "${members[@]/%//decode_$set}" "exp/$1/decode_$set"
  done
}

# decode_in_lattices SYSTEM FIRST_SYSTEM MODEL DATA SET [OPTION...]: exp/MODEL adds its scores to the first system's.
decode_in_lattices() {
  local graph=exp/$1/graph_$5
  steps-py make-graph "${decode[@]}" --lattices "exp/$2/decode_$5" data/lang "exp/$3" "$graph"
  steps-py decode "${decode[@]}" "${@:6}" --model-dir "exp/$3" "$graph" "$4" "exp/$1/decode_$5"
}

# evaluate_second_pass SYSTEM FIRST_SYSTEM MODEL DATA_ROOT DEV_SET TEST_SET...: a weak model needs a high weight against it.
evaluate_second_pass() {
  local set
  for set in "${@:5}"; do
    scoring_options "$1" "$5" "$4/$set"
    decode_in_lattices "$1" "$2" "$3" "$4/$set" "$set" "${scoring[@]}" --max-lmwt 40
  done
}
