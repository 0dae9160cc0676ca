#!/usr/bin/env bash
# AN4 in real noise. Writes data/dict, the noise pools in data/noise, and the data directories train_clean, train_multi,
# dev_clean, dev_noisy, test_clean, test_seen and test_unseen.
#
# usage: make_sets.sh CORPUS NOISE SETS [OPTION_OF_ADD_NOISE...]
# An empty CORPUS or NOISE stands for the one in downloads/. SETS, unless it is empty, holds ready data directories.
set -euo pipefail
corpus=$1
noise=$2
sets=$3
mixing=("${@:4}" --snr-above-hz 80)

if [[ -L data/lang ]]; then
  echo "data/lang is a link to your own lang directory. Run AN4 in another copy of the recipe." >&2
  exit 1
fi

if [[ -n $sets ]]; then
  for set in train_clean train_multi dev_noisy test_clean test_seen test_unseen; do
    steps-py subset-data "$sets/$set" "data/$set"
  done
  if [[ -d $sets/dev_clean ]]; then
    steps-py subset-data "$sets/dev_clean" data/dev_clean
  fi
  if [[ -n $noise ]]; then
    python3 -m local.common.split_noise "$noise" data/noise
  else
    python3 -m local.common.recover_noise data/train_multi data/noise
  fi
  python3 -m local.an4.prepare --dict-only ${corpus:+--corpus "$corpus"} data
else
  python3 -m local.an4.prepare --corpus "${corpus:-downloads/an4}" data
  python3 -m local.common.split_noise "${noise:-downloads/esc10}" data/noise
  steps-py add-noise "${mixing[@]}" --noise data/noise/train --snrs 20,15,10,5,0 data/train_clean data/train_noisy
  steps-py add-noise "${mixing[@]}" --noise data/noise/dev --snrs 10,0 --copies each-snr data/dev_clean data/dev_noisy
  steps-py add-noise "${mixing[@]}" --noise data/noise/seen --snrs 15,10,5,0 --copies each-snr \
    data/test_clean data/test_seen
  steps-py add-noise "${mixing[@]}" --noise data/noise/unseen --snrs 15,10,5,0 --copies each-snr --colour-db 8 \
    data/test_clean data/test_unseen
  steps-py combine-data data/train_multi data/train_clean data/train_noisy
fi
