#!/usr/bin/env bash
# Speecon digits: multi-condition training, extended spectral subtraction, retraining and MLLR.
set -euo pipefail
invoked_from=$PWD && cd "$(dirname "${BASH_SOURCE[0]}")"

corpus=  # DIR: Speecon as distributed, holding ADULT1CS
language=CS  # XX: the letters in its file names (CS)
encoding=iso-8859-2  # NAME: of its labels and lexicon (iso-8859-2)
digits=  # FILE: a line for each digit, with its spoken forms (conf/digits_LANGUAGE.txt)
test_channels=0,1  # LIST: from 0 to 3 (0,1)
test_subsets=  # LIST: some of ALL,OFFICE,CAR,CLEAN,NOISY,HISNR,LOSNR (all of them)
test_share=0.2  # SHARE: of the speakers, for testing (0.2)
snr_threshold=20  # DB: between HISNR and LOSNR (20)
mixtures=32  # N: Gaussians in a state (32)
cmn=false  # BOOL: take off each session's cepstral mean, which the paper does not (false)
amounts=20,50,100,200,500,1000  # LIST: utterances for MLLR (20,50,100,200,500,1000)
classes=1,2,4,8,16,32  # LIST: regression classes (1,2,4,8,16,32)

. ./path.sh
. ./cmd.sh
. "$root/local/common/recipe.sh"
. "$root/local/common/gmm.sh"
parse_options "$@"
read -ra channels <<<"${test_channels//,/ }"

if stage 1 "data, subsets and grammar"; then
  [[ -n $corpus ]] || die "give --corpus. README.md says how to make a stand-in."
  python3 -m local.speecon.prepare --channels "${channels[@]}" --language "$language" --encoding "$encoding" \
    --digits "${digits:-conf/digits_${language,,}.txt}" --test-share "$test_share" --snr-threshold "$snr_threshold" \
    "$corpus" data
  steps-py prepare-lang "${train[@]}" data/dict "<UNK>" data/lang
  steps-py prepare-lang "${train[@]}" data/dict_digits "<UNK>" data/lang_digits
  steps-py format-lm "${train[@]}" --word-loop data/lang_digits data/lang_test
fi

((stop_stage > 1)) || exit 0
test_subsets=${test_subsets:-$(paste -s data/lists/tested)}
read -ra subsets <<<"${test_subsets//,/ }"
subsets=("${subsets[@]^^}")

if stage 2 "extended spectral subtraction, features and subsets"; then
  sets=(train_all)
  for k in "${channels[@]}"; do sets+=("cs${k}_dev" "cs${k}_digits" "cs${k}_matched"); done
  for set in "${sets[@]}"; do
    steps-py denoise "${train[@]}" --method ess "data/plain/$set" "data/ess/$set"
    [[ $set == *matched ]] || steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/plain/$set"
    steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/ess/$set"
  done
  for audio in plain ess; do
    steps-py subset-data --spk-list data/lists/train_all/OFFICE "data/$audio/train_all" "data/$audio/train_office"
    for k in "${channels[@]}"; do
      for subset in "${subsets[@]}"; do
        steps-py subset-data --spk-list "data/lists/cs${k}_digits/$subset" \
          "data/$audio/cs${k}_digits" "data/$audio/cs${k}_$subset"
        [[ $audio == plain ]] || steps-py subset-data --spk-list "data/lists/cs${k}_matched/$subset" \
          "data/ess/cs${k}_matched" "data/ess/matched_cs${k}_$subset"
      done
    done
  done
fi

declare -A training_set=([clean]=train_office [multi]=train_all) tag=([plain]="" [ess]=+ess)

if stage 3 "clean and multi-condition monophones, without and with ESS (Tables 4 to 6)"; then
  states=$((3 * $(wc -l <data/dict/nonsilence_phones.txt) + 5 * $(wc -l <data/dict/silence_phones.txt)))
  for training in clean multi; do
    for audio in plain ess; do
      system=$training${tag[$audio]}+mono
      steps-py train-mono "${train[@]}" --totgauss $((mixtures * states)) --power 0 --cmvn-opts="--norm-means=$cmn" \
        "data/$audio/${training_set[$training]}" data/lang "exp/$system"
      for k in "${channels[@]}"; do
        evaluate "$system" "$system" "data/$audio" "cs${k}_dev" "${subsets[@]/#/cs${k}_}"
      done
    done
  done
fi

if stage 4 "retraining on the matched sets (Table 7)"; then
  for base in exp/{clean,multi}+ess+mono; do
    for k in "${channels[@]}"; do
      for set in "${subsets[@]/#/cs${k}_}"; do
        steps-py retrain "${train[@]}" "data/ess/matched_$set" data/lang "$base" "$base+retrain/$set"
        steps-py decode "${decode[@]}" --model-dir "$base+retrain/$set" --dev "$base/decode_cs${k}_dev" \
          "$base/graph" "data/ess/$set" "$base+retrain/decode_$set"
      done
    done
  done
fi

if stage 5 "MLLR for each amount of data and number of classes (Table 8)"; then
  for base in exp/{clean,multi}+ess+mono; do
    for k in "${channels[@]}"; do
      for set in "${subsets[@]/#/cs${k}_}"; do
        steps-py sweep-mllr "${decode[@]}" --utterances "$amounts" --classes "$classes" "$base/graph" "data/ess/$set" \
          "data/ess/matched_$set" "$base+retrain/$set" "$base/decode_cs${k}_dev" "$base+mllr/sweep_$set"
      done
    done
  done
fi

if stage 20 "results"; then
  steps-py report exp >/dev/null
  python3 -m local.speecon.tables data/lists exp
fi
