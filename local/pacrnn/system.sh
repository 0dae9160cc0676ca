#!/usr/bin/env bash
# Train and test the system on line N of exp/systems, which has its name, its configuration and further options.
# usage: pacrnn_system.sh ROOT N
set -euo pipefail
root=$1
IFS=$'\t' read -ra words < <(sed -n "$2p" exp/systems)
read -ra evaluated <exp/evaluated
train=(--nj 1) decode=(--nj 1 --beam 9) decode_cmd=local
. "$root/local/common/gmm.sh"
. "$root/local/common/nnet.sh"

train_network "${words[1]}" data/fbank/train gmm+deltas "${words[0]}" "${words[@]:2}"
evaluate "${words[0]}" "${words[0]}" data/fbank "${evaluated[@]}"
