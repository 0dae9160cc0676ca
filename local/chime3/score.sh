#!/usr/bin/env bash
# Score SYSTEM_DIR/decode_SET as the challenge does: with one weight for all sets, from the dt05 sets pooled.
#
# usage: score.sh SYSTEM_DIR FRONT_END "SET..." [OPTION_OF_SCORE...]
set -euo pipefail
dir=$1
front_end=$2
read -ra sets <<<"$3"
options=(--word-ins-penalty 0 --ignore-words "<NOISE> <SPOKEN_NOISE> <UNK>" --by utt2env "${@:4}")

# The dt05 sets must have been scored by themselves before they can be pooled.
pooled=()
for set in "${sets[@]}"; do
  [[ $set == dt05* ]] || continue
  pooled+=(--dev "$dir/decode_$set")
  if [[ ! -d $dir/decode_$set/scoring_kaldi ]]; then
    steps-py score "${options[@]}" "data/${set}_$front_end" data/lang "$dir/decode_$set" >/dev/null
  fi
done

for set in "${sets[@]}"; do
  steps-py score "${options[@]}" "${pooled[@]}" --set "$set" "data/${set}_$front_end" data/lang "$dir/decode_$set" |
    sed -n 1p
done
