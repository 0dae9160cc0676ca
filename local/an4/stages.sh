# shellcheck shell=bash disable=SC2154  # corpus, noise and sets are the recipe's options
# AN4 and its noise, for the recipes that use them.

download_what_is_not_given() {
  [[ -n $corpus$sets ]] || python3 -m local.common.download an4 downloads
  [[ -n $noise$sets ]] || python3 -m local.common.download esc10 downloads
}

# Writes data/noise/train, data/lang, data/lang_test, and the sets train_clean, train_multi, dev_clean, dev_noisy and test_*.
prepare_an4() {
  local set mix=(steps-py add-noise "${train[@]}" --snr-above-hz 80)
  if [[ -n $sets ]]; then
    for set in train_clean train_multi dev_noisy test_clean test_seen test_unseen; do
      steps-py subset-data "$sets/$set" "data/$set"
    done
    [[ ! -d $sets/dev_clean ]] || steps-py subset-data "$sets/dev_clean" data/dev_clean
    if [[ -n $noise ]]; then
      python3 -m local.common.split_noise "$noise" data/noise
    else
      python3 -m local.common.recover_noise data/train_multi data/noise
    fi
    python3 -m local.an4.prepare --dict-only ${corpus:+--corpus "$corpus"} data
  else
    python3 -m local.an4.prepare --corpus "${corpus:-downloads/an4}" data
    python3 -m local.common.split_noise "${noise:-downloads/esc10}" data/noise
    "${mix[@]}" --noise data/noise/train --snrs 20,15,10,5,0 data/train_clean data/train_noisy
    "${mix[@]}" --noise data/noise/dev --snrs 10,0 --copies each-snr data/dev_clean data/dev_noisy
    "${mix[@]}" --noise data/noise/seen --snrs 15,10,5,0 --copies each-snr data/test_clean data/test_seen
    "${mix[@]}" --noise data/noise/unseen --snrs 15,10,5,0 --copies each-snr --colour-db 8 \
      data/test_clean data/test_unseen
    steps-py combine-data data/train_multi data/train_clean data/train_noisy
  fi
  steps-py prepare-lang "${train[@]}" data/dict "<UNK>" data/lang
  steps-py format-lm "${train[@]}" --word-loop data/lang data/lang_test
}

# prepare_own_data_or_an4 DEV TEST: without data of the user's, $train_data, $dev_data and $test_data become AN4's sets.
prepare_own_data_or_an4() {
  if [[ -z $train_data$dev_data$test_data$lang ]]; then
    prepare_an4
    train_data=data/train_clean dev_data=data/$1 test_data=data/$2
    return
  fi
  [[ -n $train_data && -n $dev_data && -n $test_data && -n $lang ]] ||
    die "give all of --train-data, --dev-data, --test-data and --lang."
  [[ -z $noise ]] || python3 -m local.common.split_noise "$noise" data/noise
  mkdir -p data && ln -sfnT "$lang" data/lang && ln -sfnT "$lang" data/lang_test
}
