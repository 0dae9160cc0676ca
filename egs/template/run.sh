#!/usr/bin/env bash
# Your own corpus: compare the methods on it, and leave the best system in exp/best.
set -euo pipefail
invoked_from=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")"

audio=  # DIR: recordings, in a subfolder for each speaker
transcripts=  # FILE: a CSV or TSV, or a line for each recording with its name and words (else a .txt beside each)
speaker=auto  # RULE: where speakers come from: auto, folder, prefix or none, as for make-data (auto)
data=  # DIR: a Kaldi data directory, in place of --audio
lexicon=  # FILE: a word and its phones on each line (CMUdict)
letters=false  # BOOL: without a lexicon, take letters for phones, as languages other than English need (false)
language=  # CODE: such as tr, for the rules of letter case (judged by the text)
lm=  # FILE: an ARPA language model, or more text to estimate one from (a trigram of the training transcripts)
noise=  # DIR: recordings of the noise that you expect
clean=  # DIR: a data directory of clean speech, for exemplars; it must not have dev or test speakers
epochs=  # N: of the network (to suit the data)

. ./path.sh
. ./cmd.sh
. "$root/local/common/recipe.sh"
parse_options "$invoked_from" "$@"
check_setup "$train_cmd" "$decode_cmd"

train=(--nj "$nj" --cmd "$train_cmd")
train_nnet=(--nj "$nj" --cmd "${nnet_cmd:-$train_cmd}")
decode=(--nj "$nj" --cmd "$decode_cmd" --by noise --ignore-words "<NOISE>")

if stage 1 "sets, lexicon and language model"; then
  [[ -n $audio$data ]] || die "give --audio or --data. See --help."
  [[ -z $data || (-z $audio$transcripts && $speaker == auto) ]] ||
    die "--data takes the place of --audio, --transcripts and --speaker. Give one or the other."
  [[ -z $lexicon || $letters == false ]] || die "give --lexicon or --letters true, not both."
  if [[ -z $data ]]; then
    data=data/all
    steps-py make-data "${train[@]}" --speaker "$speaker" "$audio" ${transcripts:+"$transcripts"} "$data"
  fi
  if [[ $letters == true ]]; then lexicon=letters; fi
  python3 -m local.template.prepare --lexicon "${lexicon:-cmudict}" ${lm:+--lm "$lm"} ${language:+--language "$language"} \
    "$data" data
  steps-py prepare-lang "${train[@]}" data/dict "<UNK>" data/lang
  if [[ -f data/lm_text ]]; then
    steps-py format-lm "${train[@]}" --text data/lm_text data/lang data/lang_test
  else
    steps-py format-lm "${train[@]}" data/lang "$lm" data/lang_test
  fi
fi

# Stage 1 chose the sample rate and the sizes of the models from the data.
[[ -f data/sizes ]] || die "run stage 1 first."
declare -A size
while read -r name value; do size[$name]=$value; done <data/sizes
mfcc=(--config conf/mfcc.conf --sample-frequency "${size[rate]}")
fbank=(--type fbank --config conf/fbank.conf --sample-frequency "${size[rate]}")

if stage 2 "a speaker-adapted GMM, and MLLR"; then
  for set in train dev test; do
    steps-py make-feats "${train[@]}" "${mfcc[@]}" "data/$set"
  done
  # Training leaves its own alignments, so no step aligns in between.
  leaves=${size[leaves]}
  gaussians=${size[gaussians]}
  steps-py train-mono "${train[@]}" data/train data/lang exp/gmm+mono
  steps-py train-deltas "${train[@]}" $((leaves / 2)) $((gaussians / 2)) \
    data/train data/lang exp/gmm+mono exp/gmm+deltas
  steps-py train-lda-mllt "${train[@]}" "$leaves" "$gaussians" data/train data/lang exp/gmm+deltas exp/gmm+lda
  steps-py train-sat "${train[@]}" "$leaves" "$gaussians" data/train data/lang exp/gmm+lda exp/gmm+sat
  steps-py make-graph --cmd "$decode_cmd" data/lang_test exp/gmm+sat exp/gmm+sat/graph
  for set in dev test; do
    steps-py decode "${decode[@]}" --dev exp/gmm+sat/decode_dev exp/gmm+sat/graph "data/$set" "exp/gmm+sat/decode_$set"
    steps-py adapt "${decode[@]}" --method mllr --dev exp/gmm+sat+mllr/decode_dev --compare "exp/gmm+sat/decode_$set" \
      exp/gmm+sat/graph "data/$set" "exp/gmm+sat/decode_$set" "exp/gmm+sat+mllr/decode_$set"
  done
fi

if stage 3 "log-MMSE before that GMM"; then
  dir=exp/logmmse+gmm+sat
  for set in dev test; do
    steps-py denoise "${train[@]}" --method logmmse --gain-floor 0.3 "data/$set" "data/logmmse/$set"
    steps-py make-feats "${train[@]}" "${mfcc[@]}" "data/logmmse/$set"
    steps-py decode "${decode[@]}" --dev $dir/decode_dev --model-dir exp/gmm+sat \
      exp/gmm+sat/graph "data/logmmse/$set" "$dir/decode_$set"
  done
fi

if stage 4 "exemplar enhancement before that GMM"; then
  python3 -m local.template.split_by_alignment data/train data/lang exp/gmm+sat data/aligned
  if [[ -z $noise && ! -s data/aligned/pauses/utt2spk ]]; then
    echo "run.sh: the data has no pauses to take noise from, so exemplars are skipped. Give --noise." >&2
  else
    steps-py make-exemplars "${train[@]}" --at-most true \
      "${clean:-data/aligned/speech}" "${noise:-data/aligned/pauses}" exp/exemplars/mel
    dir=exp/mel+adaptive+gmm+sat
    for set in dev test; do
      steps-py enhance-exemplar "${train[@]}" --adaptive true exp/exemplars/mel "data/$set" "data/mel+adaptive/$set"
      steps-py make-feats "${train[@]}" "${mfcc[@]}" "data/mel+adaptive/$set"
      steps-py decode "${decode[@]}" --dev $dir/decode_dev --model-dir exp/gmm+sat \
        exp/gmm+sat/graph "data/mel+adaptive/$set" "$dir/decode_$set"
    done
  fi
fi

if stage 5 "a Conformer, alone and with the GMM as a second pass"; then
  for set in train dev test; do
    steps-py subset-data --drop-features "data/$set" "data/fbank/$set"
    steps-py make-feats "${train[@]}" "${fbank[@]}" "data/fbank/$set"
  done
  if [[ ${size[large]} == 1 ]]; then network=conformer-paper; else network=conformer-laptop; fi
  steps-py train-nnet "${train_nnet[@]}" --config "$root/conf/nnet/$network.conf" \
    --epochs "${epochs:-${size[suggested_epochs]}}" --noise "${noise:-white,pink,brown}" --snrs 5,30 --clean-share 0.3 \
    --lm-weight 0.5 --splice 0.25 data/fbank/train data/lang exp/gmm+deltas exp/conformer
  steps-py make-graph --cmd "$decode_cmd" data/lang_test exp/conformer exp/conformer/graph
  dir=exp/conformer+gmm+sat
  for set in dev test; do
    steps-py decode "${decode[@]}" --dev exp/conformer/decode_dev \
      exp/conformer/graph "data/fbank/$set" "exp/conformer/decode_$set"
    # The GMM adds its scores to the network's lattices. It is the weaker model, so it needs high weights against it.
    steps-py make-graph --nj "$nj" --cmd "$decode_cmd" --lattices "exp/conformer/decode_$set" \
      data/lang exp/gmm+sat "$dir/graph_$set"
    steps-py decode "${decode[@]}" --dev $dir/decode_dev --max-lmwt 40 --model-dir exp/gmm+sat \
      "$dir/graph_$set" "data/$set" "$dir/decode_$set"
  done
fi

if stage 20 "results, and the system with the fewest errors on the dev set"; then
  steps-py pack exp/*/decode_dev exp/best
  steps-py report exp
fi
