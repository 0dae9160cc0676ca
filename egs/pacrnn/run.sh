#!/usr/bin/env bash
# PAC-RNN against DNN, RNN and LSTM of as many parameters; its ablations; and each auxiliary target.
# It runs on AN4, which is downloaded if it is not given, or on your own data directories.
set -euo pipefail
invoked_from=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")"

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
parse_options "$invoked_from" "$@"
check_setup "$train_cmd" "$decode_cmd"

train=(--nj "$nj" --cmd "$train_cmd")

# Each line of conf/systems has a system's name, its network in conf/nnet, and its own options of train-nnet.
for name in ${systems//,/ }; do
  grep -qFx -- "$name" < <(cut -d ' ' -f 1 conf/systems) || die "--systems: there is no $name in conf/systems."
done

if [[ -z $train_data$sets ]] && stage 0 "downloads"; then
  [[ -n $corpus ]] || python3 -m local.common.download an4 downloads
  [[ -n $noise ]] || python3 -m local.common.download esc10 downloads
fi

if stage 1 "data, in noise and with a competing talker"; then
  if [[ -z $train_data$dev_data$test_data$lang ]]; then
    bash "$root/local/an4/make_sets.sh" "$corpus" "$noise" "$sets" "${train[@]}"
    steps-py prepare-lang "${train[@]}" data/dict "<UNK>" data/lang
    steps-py format-lm "${train[@]}" --word-loop data/lang data/lang_test
    train_data=data/train_clean
    dev_data=data/dev_noisy
    test_data=data/test_seen
    talker_data=data/test_clean
  else
    [[ -n $train_data && -n $dev_data && -n $test_data && -n $lang && -z $corpus$sets ]] ||
      die "give all of --train-data, --dev-data, --test-data and --lang, and neither --corpus nor --sets."
    [[ -z $noise ]] || python3 -m local.common.split_noise "$noise" data/noise
    python3 -m local.common.save --link-to "$lang" data/lang data/lang_test
    talker_data=$test_data
  fi
  steps-py subset-data "$train_data" data/train
  steps-py subset-data "$dev_data" data/dev
  steps-py subset-data "$test_data" data/test
  steps-py simulate-array "${train[@]}" --snrs 25 --competing-db 10 --num-rooms 4 --seed 2 "$talker_data" data/test_room
  steps-py beamform "${train[@]}" --microphones 5 data/test_room data/test_talker
fi

if stage 2 "features and alignments"; then
  for set in train dev test test_talker; do
    steps-py subset-data --drop-features data/$set data/fbank/$set
    steps-py make-feats "${train[@]}" --type fbank --config conf/fbank.conf data/fbank/$set
  done
  steps-py make-feats "${train[@]}" --config conf/mfcc.conf data/train
  steps-py train-mono "${train[@]}" data/train data/lang exp/gmm+mono
  steps-py train-deltas "${train[@]}" "$leaves" $((6 * leaves)) data/train data/lang exp/gmm+mono exp/gmm+deltas
fi

if stage 3 "every network, side by side"; then
  if [[ -d data/noise/train ]]; then training_noise=data/noise/train; else training_noise=white,pink,brown; fi
  shared_options=(--noise "$training_noise" --reverb-share 0.3 --microphone-share 0.2 --speed 0.1
    --parameters "$parameters" --epochs "$epochs")
  runs=()
  while read -r name network own_options; do
    [[ -n $name && (-z $systems || ,$systems, == *",$name,"*) ]] || continue
    for ((seed = 1; seed <= seeds; seed++)); do
      runs+=("$name/seed$seed $network-$networks ${shared_options[*]} --seed $seed $own_options")
    done
  done < <(tr -d '\r' <conf/systems && echo)
  ((${#runs[@]} > 0)) || die "there is no system to train. Check --seeds and conf/systems."
  printf '%s\n' "${runs[@]}" | python3 -m local.common.save exp/systems
  # The launcher would replace the letters JOB anywhere in an absolute path.
  relative_root=$(realpath --relative-to . "$root")
  steps-py run --cmd "${nnet_cmd:-$train_cmd}" "JOB=1:${#runs[@]}" exp/log/system.JOB.log \
    bash "$relative_root/local/pacrnn/system.sh" "$relative_root/conf/nnet" JOB
fi

if stage 20 "results"; then
  steps-py report exp >/dev/null
  python3 -m local.pacrnn.tables ${phone_map:+--phone-map "$phone_map"} data/lang exp
fi
