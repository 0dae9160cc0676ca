#!/usr/bin/env bash
# Speecon digits: multi-condition training, extended spectral subtraction, retraining and MLLR.
set -euo pipefail
invoked_from=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")"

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
parse_options "$invoked_from" "$@"
check_setup "$train_cmd" "$decode_cmd"

train=(--nj "$nj" --cmd "$train_cmd")
decode=(--nj "$nj" --cmd "$decode_cmd")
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

# Stage 1 listed the subsets that the test speakers have. A test set is a channel and a subset, such as cs1_CAR.
[[ -f data/lists/tested ]] || die "run stage 1 first."
test_subsets=${test_subsets:-$(paste -s data/lists/tested)}
test_subsets=${test_subsets^^}
read -ra subsets <<<"${test_subsets//,/ }"
for subset in "${subsets[@]}"; do
  grep -qFx -- "$subset" data/lists/tested || die "--test-subsets: there is no $subset in data/lists/tested."
done

if stage 2 "extended spectral subtraction, features and subsets"; then
  sets=(train_all)
  for k in "${channels[@]}"; do sets+=("cs${k}_dev" "cs${k}_digits"); done
  for set in "${sets[@]}"; do
    steps-py denoise "${train[@]}" --method ess "data/plain/$set" "data/ess/$set"
    steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/plain/$set"
    steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/ess/$set"
  done
  steps-py subset-data --spk-list data/lists/train_all/OFFICE data/plain/train_all data/plain/train_office
  steps-py subset-data --spk-list data/lists/train_all/OFFICE data/ess/train_all data/ess/train_office
  for k in "${channels[@]}"; do
    digit_items=cs${k}_digits
    other_items=cs${k}_matched
    steps-py denoise "${train[@]}" --method ess "data/plain/$other_items" "data/ess/$other_items"
    steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/ess/$other_items"
    for subset in "${subsets[@]}"; do
      set=cs${k}_$subset
      steps-py subset-data --spk-list "data/lists/$digit_items/$subset" "data/plain/$digit_items" "data/plain/$set"
      steps-py subset-data --spk-list "data/lists/$digit_items/$subset" "data/ess/$digit_items" "data/ess/$set"
      steps-py subset-data --spk-list "data/lists/$other_items/$subset" "data/ess/$other_items" "data/ess/matched_$set"
    done
  done
fi

if stage 3 "clean and multi-condition monophones, without and with ESS (Tables 4 to 6)"; then
  states=$((3 * $(wc -l <data/dict/nonsilence_phones.txt) + 5 * $(wc -l <data/dict/silence_phones.txt)))
  declare -A set_of=([clean]=train_office [multi]=train_all)
  for training in clean multi; do
    for audio in plain ess; do
      if [[ $audio == ess ]]; then dir=exp/$training+ess+mono; else dir=exp/$training+mono; fi
      steps-py train-mono "${train[@]}" --totgauss $((mixtures * states)) --power 0 --cmvn-opts="--norm-means=$cmn" \
        "data/$audio/${set_of[$training]}" data/lang $dir
      steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
      for k in "${channels[@]}"; do
        for subset in dev "${subsets[@]}"; do
          set=cs${k}_$subset
          steps-py decode "${decode[@]}" --dev "$dir/decode_cs${k}_dev" $dir/graph "data/$audio/$set" "$dir/decode_$set"
        done
      done
    done
  done
fi

if stage 4 "retraining on the matched sets (Table 7)"; then
  for base in exp/clean+ess+mono exp/multi+ess+mono; do
    for k in "${channels[@]}"; do
      for subset in "${subsets[@]}"; do
        set=cs${k}_$subset
        steps-py retrain "${train[@]}" "data/ess/matched_$set" data/lang $base "$base+retrain/$set"
        steps-py decode "${decode[@]}" --model-dir "$base+retrain/$set" --dev "$base/decode_cs${k}_dev" \
          $base/graph "data/ess/$set" "$base+retrain/decode_$set"
      done
    done
  done
fi

if stage 5 "MLLR for each amount of data and number of classes (Table 8)"; then
  for base in exp/clean+ess+mono exp/multi+ess+mono; do
    for k in "${channels[@]}"; do
      for subset in "${subsets[@]}"; do
        set=cs${k}_$subset
        steps-py sweep-mllr "${decode[@]}" --utterances "$amounts" --classes "$classes" $base/graph "data/ess/$set" \
          "data/ess/matched_$set" "$base+retrain/$set" "$base/decode_cs${k}_dev" "$base+mllr/sweep_$set"
      done
    done
  done
fi

if stage 20 "results"; then
  steps-py report exp >/dev/null
  python3 -m local.speecon.tables data/lists exp
fi
