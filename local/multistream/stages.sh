# shellcheck shell=bash disable=SC2154  # train, decode, networks and epochs come from run.sh
# What the stages of the multi-stream recipes share. Each kind of features has its own data/KIND/SET.

# make_stream KIND OPTION...: for train, dev and test.
make_stream() {
  local set
  for set in train dev test; do
    steps-py subset-data --drop-features "data/$set" "data/$1/$set"
    steps-py make-feats "${train[@]}" "${@:2}" "data/$1/$set"
  done
}

# train_experts NAME KIND GMM OPTION...: exp/NAME, its graph, and its posteriors in data/post_NAME.
train_experts() {
  local set
  train_network "experts-$networks" "data/$2/train" "$3" "$1" --epochs "$epochs" "${@:4}"
  steps-py make-graph --cmd "$decode_cmd" data/lang_test "exp/$1" "exp/$1/graph"
  for set in dev test; do
    steps-py forward "${decode[@]}" --output posteriors "exp/$1" "data/$2/$set" "data/post_$1/$set"
  done
}

# combine_experts SYSTEM NAME OPTION...: SET in an option stands for dev or test.
combine_experts() {
  local set options=("${@:3}")
  for set in dev test; do
    scoring_options "$1" dev "data/$set"
    steps-py combine "${decode[@]}" "${scoring[@]}" "${options[@]/SET/$set}" \
      "data/$set" "exp/$2/graph" "data/post_$2/$set" "exp/$1/decode_$set"
  done
}
