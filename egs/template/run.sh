#!/usr/bin/env bash
# Your own corpus: compare the methods on it, and leave the best system in exp/best.
set -euo pipefail
invoked_from=$PWD && cd "$(dirname "${BASH_SOURCE[0]}")"

audio=  # DIR: recordings, in a subfolder for each speaker
transcripts=  # FILE: a line for each recording: its name, then its words (else a .txt beside each)
speaker=auto  # RULE: where speakers come from: auto, folder, prefix or none, as for make-data (auto)
data=  # DIR: a Kaldi data directory, in place of --audio
lexicon=  # FILE: a word and its phones on each line (CMUdict)
letters=false  # BOOL: without a lexicon, take letters for phones, as languages other than English need (false)
lm=  # FILE: an ARPA language model (a trigram of the training transcripts)
noise=  # DIR: recordings of the noise that you expect
clean=  # DIR: a data directory of clean speech, for exemplars; it must not have dev or test speakers
epochs=  # N: of the network (to suit the data)

. ./path.sh
. ./cmd.sh
. "$root/local/common/recipe.sh"
. "$root/local/common/gmm.sh"
. "$root/local/common/nnet.sh"
parse_options "$@"

if stage 1 "sets, lexicon and language model"; then
  [[ -n $audio$data ]] || die "give --audio or --data. See --help."
  [[ -n $data ]] || steps-py make-data "${train[@]}" --speaker "$speaker" "$audio" ${transcripts:+"$transcripts"} data/all
  [[ -n $lexicon || $letters == false ]] || lexicon=letters
  python3 -m local.template.prepare --lexicon "${lexicon:-cmudict}" ${lm:+--lm "$lm"} "${data:-data/all}" data
  steps-py prepare-lang "${train[@]}" data/dict "<UNK>" data/lang
  if [[ -n $lm ]]; then lm_source=(data/lang "$lm"); else lm_source=(--text data/train data/lang); fi
  steps-py format-lm "${train[@]}" "${lm_source[@]}" data/lang_test
fi

[[ -f data/sizes ]] || die "run stage 1 first."
declare -A suits
while read -r name value; do suits[$name]=$value; done <data/sizes
feature_options=(--sample-frequency "${suits[rate]}")
more_scoring=(--ignore-words "<NOISE>")

if stage 2 "a speaker-adapted GMM, and MLLR"; then
  add_mfcc data/{train,dev,test}
  train_gmms gmm data/train "${suits[leaves]}" "${suits[gaussians]}"
  evaluate gmm+sat gmm+sat data dev test
  evaluate_mllr gmm+sat data dev test
fi

if stage 3 "log-MMSE before that GMM"; then
  for set in dev test; do
    steps-py denoise "${train[@]}" --method logmmse --gain-floor 0.3 "data/$set" "data/logmmse/$set"
  done
  add_mfcc data/logmmse/{dev,test}
  evaluate logmmse+gmm+sat gmm+sat data/logmmse dev test
fi

if stage 4 "exemplar enhancement before that GMM"; then
  python3 -m local.template.split_by_alignment data/train data/lang exp/gmm+sat data/aligned
  if [[ -z $noise && ! -s data/aligned/pauses/utt2spk ]]; then
    echo "run.sh: the data has no pauses to take noise from, so exemplars are skipped. Give --noise." >&2
  else
    steps-py make-exemplars "${train[@]}" --at-most true "${clean:-data/aligned/speech}" "${noise:-data/aligned/pauses}" \
      exp/exemplars/mel
    enhance_with_exemplars mel+adaptive mel true dev test
    evaluate mel+adaptive+gmm+sat gmm+sat data/mel+adaptive dev test
  fi
fi

if stage 5 "a Conformer, alone and with the GMM as a second pass"; then
  add_filter_banks train dev test
  if ((suits[large])); then network=conformer-paper; else network=conformer-laptop; fi
  train_network "$network" data/fbank/train gmm+deltas conformer --epochs "${epochs:-${suits[suggested_epochs]}}" \
    --noise "${noise:-white,pink,brown}" --snrs 5,30 --clean-share 0.3 --lm-weight 0.5 --splice 0.25
  evaluate conformer conformer data/fbank dev test
  evaluate_second_pass conformer+gmm+sat conformer gmm+sat data dev test
fi

if stage 20 "results, and the system with the fewest errors on the dev set"; then
  steps-py pack exp/*/decode_dev exp/best
  steps-py report exp
fi
