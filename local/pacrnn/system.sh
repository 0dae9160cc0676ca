#!/usr/bin/env bash
# Train and test one system, on one core. Line N of exp/systems has its name, its network and its options.
#
# usage: system.sh NETWORK_CONF_DIR N
set -euo pipefail
conf_dir=$1
read -r system config rest < <(sed -n "$2p" exp/systems)
read -ra options <<<"$rest"
dir=exp/$system

steps-py train-nnet --nj 1 --config "$conf_dir/$config.conf" "${options[@]}" \
  data/fbank/train data/lang exp/gmm+deltas "$dir"
steps-py make-graph data/lang_test "$dir" "$dir/graph"
for set in dev test test_talker; do
  steps-py decode --nj 1 --beam 9 --by noise --system "$system" --dev "$dir/decode_dev" \
    "$dir/graph" "data/fbank/$set" "$dir/decode_$set"
done
