#!/usr/bin/env bash
# Features for one front end: MFCC in data/SET_FRONT_END, and filter banks in a copy under data/fbank.
# The training sets among the SETs are first joined into tr05_multi.
#
# usage: make_feats.sh FRONT_END "SET..." [OPTION_OF_MAKE_FEATS...]
set -euo pipefail
front_end=$1
read -ra sets <<<"$2"
options=("${@:3}")

training_parts=()
names=()
for set in "${sets[@]}"; do
  case $set in
    tr05*) training_parts+=("data/${set}_$front_end") ;;
    *) names+=("${set}_$front_end") ;;
  esac
done
if ((${#training_parts[@]} > 0)); then
  steps-py combine-data "data/tr05_multi_$front_end" "${training_parts[@]}"
  names+=("tr05_multi_$front_end")
fi

for name in "${names[@]}"; do
  steps-py make-feats "${options[@]}" --config conf/mfcc.conf "data/$name"
  steps-py subset-data --drop-features "data/$name" "data/fbank/$name"
  steps-py make-feats "${options[@]}" --type fbank --config conf/fbank.conf "data/fbank/$name"
done
