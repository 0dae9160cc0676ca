#!/usr/bin/env bash
# PAC-RNN against DNN, RNN and LSTM of as many parameters; its ablations; and each auxiliary target.
# It runs on AN4, which is downloaded if it is not given, or on your own data directories.
set -euo pipefail
invoked_from=$PWD && cd "$(dirname "${BASH_SOURCE[0]}")"

corpus=  # DIR: AN4, with etc/ and wav/
noise=  # DIR: noise recordings; or folders train, dev, seen and unseen of them
sets=  # DIR: ready data directories of the noisy-AN4 benchmark
train_data=  # DIR: your own training data, in place of AN4
dev_data=  # DIR: your own dev data
test_data=  # DIR: your own test data
lang=  # DIR: your own lang directory, with G.fst
phone_map=  # FILE: for phone errors, the last column replaces the one before it (TIMIT's 60-48-39 map)
leaves=500  # N: tied states (500)
networks=laptop  # SIZE: laptop or paper (laptop)
parameters=400000  # N: in each network; 0 leaves each at its own size (400000)
epochs=8  # N: (8)
seeds=3  # N: runs of each system (3)
systems=  # LIST: only these rows of the table, such as dnn,pacrnn-lstm

. ./path.sh
. ./cmd.sh
. "$root/local/common/recipe.sh"
. "$root/local/an4/stages.sh"
. "$root/local/common/gmm.sh"
. "$root/local/common/nnet.sh"
parse_options "$@"

if [[ -z $train_data ]] && stage 0 "downloads"; then
  download_what_is_not_given
fi

if stage 1 "data, in noise and with a competing talker"; then
  prepare_own_data_or_an4 dev_noisy test_seen
  steps-py subset-data "$train_data" data/train
  steps-py subset-data "$dev_data" data/dev
  steps-py subset-data "$test_data" data/test
  [[ -n $lang ]] || test_data=data/test_clean
  steps-py simulate-array "${train[@]}" --snrs 25 --competing-db 10 --num-rooms 4 --seed 2 "$test_data" data/test_room
  steps-py beamform "${train[@]}" --microphones 5 data/test_room data/test_talker
fi

if stage 2 "features and alignments"; then
  add_filter_banks train dev test test_talker
  steps-py make-feats "${train[@]}" --config conf/mfcc.conf data/train
  train_triphones gmm data/train "$leaves" $((6 * leaves))
fi

# add_system NAME CONFIG OPTION...: a line of exp/systems for each seed.
add_system() {
  local seed IFS=$'\t' heard=white,pink,brown
  [[ -z $systems || ,$systems, == *",$1,"* ]] || return 0
  [[ ! -d data/noise/train ]] || heard=data/noise/train
  local shared=(--noise "$heard" --reverb-share 0.3 --microphone-share 0.2 --speed 0.1)
  for ((seed = 1; seed <= seeds; seed++)); do
    local line=("$1/seed$seed" "$2-$networks" "${shared[@]}" --parameters "$parameters" --epochs "$epochs" --seed "$seed")
    line+=("${@:3}")
    echo "${line[*]}"
  done
}

if stage 3 "every network, side by side"; then
  {
    for network in dnn rnn lstm pacrnn-dnn pacrnn-lstm; do add_system "$network" "$network"; done
    add_system pacrnn-dnn-no-prediction-loss pacrnn-dnn --auxiliary-weight 0
    add_system pacrnn-dnn-loop-cut pacrnn-dnn --set loop=false
    for target in speaker noise channel noise-level rate mask clean; do
      add_system "pacrnn-dnn+$target" pacrnn-dnn --auxiliary "next-phone,$target"
    done
    add_system pacrnn-dnn+noise-level+bases pacrnn-dnn --auxiliary next-phone,noise-level --set bases=2
  } >exp/systems
  [[ -s exp/systems ]] || die "--systems $systems names no row. README.md has the table."
  echo dev test test_talker >exp/evaluated
  top=$(realpath --relative-to . "$root") # the launcher would replace JOB in a whole path
  steps-py run --cmd "${nnet_cmd:-$train_cmd}" "JOB=1:$(wc -l <exp/systems)" exp/log/system.JOB.log \
    bash "$top/local/pacrnn/system.sh" "$top" JOB
fi

if stage 20 "results"; then
  steps-py report exp >/dev/null
  python3 -m local.pacrnn.tables ${phone_map:+--phone-map "$phone_map"} data/lang exp
fi
