# shellcheck shell=bash disable=SC2154  # train and root come from recipe.sh and path.sh
# The networks that recipes share. cmd.sh may set $nnet_cmd, for example to ask for a GPU.

# train_network CONFIG DATA ALIGNMENT_SYSTEM SYSTEM [OPTION...]: conf/nnet/CONFIG.conf, into exp/SYSTEM.
train_network() {
  steps-py train-nnet "${train[@]}" ${nnet_cmd:+--cmd "$nnet_cmd"} --config "$root/conf/nnet/$1.conf" "${@:5}" \
    "$2" data/lang "exp/$3" "exp/$4"
}

# add_filter_banks SET...: data/fbank/SET for each data/SET.
add_filter_banks() {
  local set
  for set in "$@"; do
    steps-py subset-data --drop-features "data/$set" "data/fbank/$set"
    steps-py make-feats "${train[@]}" --type fbank --config conf/fbank.conf "${feature_options[@]}" "data/fbank/$set"
  done
}
