#!/usr/bin/env bash
# The multi-band, tandem and multi-stream systems of Hagen and Morris's survey, trained on clean speech.
# It runs on AN4, which is downloaded if it is not given, or on your own clean data directories.
set -euo pipefail
invoked_from=$PWD && cd "$(dirname "${BASH_SOURCE[0]}")"

corpus=  # DIR: AN4, with etc/ and wav/
noise=  # DIR: noise recordings; or folders train, dev, seen and unseen of them
sets=  # DIR: ready data directories of the noisy-AN4 benchmark
train_data=  # DIR: your own training data, in place of AN4
dev_data=  # DIR: your own dev data
test_data=  # DIR: your own test data
lang=  # DIR: your own lang directory, with G.fst
rate=16000  # N: sampling rate of the features (16000)
dev_utterances=50  # N: of the dev set, each in every condition (50)
networks=laptop  # SIZE: laptop or paper (laptop)
epochs=8  # N: (8)

. ./path.sh
. ./cmd.sh
. "$root/local/common/recipe.sh"
. "$root/local/an4/stages.sh"
. "$root/local/common/gmm.sh"
. "$root/local/common/nnet.sh"
. "$root/local/multistream/stages.sh"
parse_options "$@"

# In noise, clean-trained systems insert many words, so the best weights lie beyond the usual ones.
more_scoring=(--min-lmwt 8 --max-lmwt 22 --word-ins-penalty "0,1,3")

if [[ -z $train_data ]] && stage 0 "downloads"; then
  download_what_is_not_given
fi

if stage 1 "clean speech, and narrow-band, moving, wide-band and real noise"; then
  prepare_own_data_or_an4 dev_clean test_clean
  steps-py subset-data "$train_data" data/train
  count=$(grep -c . "$dev_data/utt2spk")
  steps-py subset-data "$dev_data" $((count < dev_utterances ? count : dev_utterances)) data/parts/dev_clean
  steps-py subset-data "$test_data" data/parts/test_clean
  declare -A pool=([dev]=dev [test]=unseen) seed=([dev]=1 [test]=2)
  for set in dev test; do
    mix=(steps-py add-noise "${train[@]}" --snr-above-hz 80 --seed "${seed[$set]}")
    "${mix[@]}" --noise narrow --snrs 12,0 "data/parts/${set}_clean" "data/parts/${set}_narrow"
    "${mix[@]}" --noise moving --snrs 12,0 "data/parts/${set}_clean" "data/parts/${set}_moving"
    "${mix[@]}" --noise white --snrs 20,12 "data/parts/${set}_clean" "data/parts/${set}_white"
    real=data/noise/${pool[$set]}
    [[ -d $real ]] || real=data/noise/train # no system here is trained on it
    [[ ! -d $real ]] || "${mix[@]}" --noise "$real" --snrs 20,12 "data/parts/${set}_clean" "data/parts/${set}_real"
    steps-py combine-data "data/$set" data/parts/"$set"_*
  done
fi

if stage 2 "features and alignments"; then
  at=(--sample-frequency "$rate")
  for kind in plp rasta-plp jrasta-plp msg cube-root; do make_stream "$kind" "${at[@]}" --type "$kind"; done
  for kind in plp jrasta-plp; do make_stream "${kind}4" "${at[@]}" --type "$kind" --sub-bands 4; done
  for set in train dev test; do
    steps-py paste-feats "${train[@]}" data/{plp,rasta-plp,msg}/"$set" "data/streams/$set"
  done
  steps-py make-feats "${train[@]}" "${at[@]}" --config conf/mfcc.conf data/train
  train_triphones gmm data/train 300 2000
fi

if stage 3 "full-band hybrids; standard and all-combinations multi-band"; then
  for features in plp jrasta-plp; do
    suffix=${features%plp} && suffix=${suffix:+-jrasta}
    # The baseline is as wide as four experts.
    train_experts "fullband$suffix" "$features" gmm+deltas --set streams=1 --set width=768
    combine_experts "fullband$suffix" "fullband$suffix" --method sum
    train_experts "bands$suffix" "${features}4" gmm+deltas
    combine_experts "mb$suffix" "bands$suffix" --method product --experts single
    combine_experts "acmb$suffix" "bands$suffix" --method full
  done
  combine_experts mb-sum bands --method sum --experts single
  combine_experts acmb-approximated bands --method full --experts single
  combine_experts acmb-entropy bands --method full --weights entropy
  combine_experts acmb-snr bands --method full --weights snr --levels data/cube-root/SET
  steps-py align "${train[@]}" data/plp4/dev data/lang exp/bands exp/bands/ali_dev
  combine_experts acmb-learned bands --method full --weights learned \
    --learn-from data/post_bands/dev --alignments exp/bands/ali_dev
fi

streams=(--set "streams=[13,13,-1]")

if stage 4 "all-combinations multi-stream, by posteriors and by hypotheses"; then
  train_experts streams streams gmm+deltas "${streams[@]}"
  members=(plp rasta plp+rasta msg plp+msg rasta+msg concatenation) subsets=(1 2 1+2 3 1+3 2+3 1+2+3)
  for n in "${!members[@]}"; do combine_experts "${members[n]}" streams --method sum --experts "${subsets[n]}"; done
  combine_experts acms streams --method full
  combine_experts acms-entropy streams --method full --weights entropy
  for method in map rover mbr; do combine_decodes "acms-$method" "$method" "dev test" "${members[@]}"; done
fi

if stage 5 "hypotheses of monophone, triphone and word units"; then
  train_experts monophones streams gmm+mono --set streams=1
  combine_experts monophones monophones --method sum
  python3 -m local.multistream.word_units data/lang data/dict_words
  steps-py prepare-lang "${train[@]}" --position-dependent-phones false data/dict_words "$(<data/lang/oov.txt)" data/lang_words
  cmp -s data/lang{,_words}/words.txt || die "data/lang numbers its words otherwise than prepare-lang does."
  cp data/lang_test/G.fst data/lang_words
  steps-py train-mono "${train[@]}" --totgauss 2500 data/train data/lang_words exp/gmm+words
  steps-py train-nnet "${train[@]}" --config "$root/conf/nnet/experts-$networks.conf" --set streams=1 --epochs "$epochs" \
    data/streams/train data/lang_words exp/gmm+words exp/words
  steps-py make-graph --cmd "$decode_cmd" data/lang_words exp/words exp/words/graph
  for set in dev test; do
    scoring_options words dev "data/$set"
    steps-py decode "${decode[@]}" "${scoring[@]}" exp/words/graph "data/streams/$set" "exp/words/decode_$set"
  done
  combine_decodes units-map map "dev test" monophones concatenation words
fi

if stage 6 "single-stream and multi-stream tandem"; then
  train_experts frames streams gmm+mono "${streams[@]}" --set subsets=single --set subsampling=1
  steps-py forward "${train[@]}" --output posteriors exp/frames data/streams/train data/post_frames/train
  for choice in tandem:1 tandem-rasta:2 mst:single; do
    system=${choice%:*} tandem=(steps-py make-tandem "${train[@]}" --experts "${choice#*:}")
    "${tandem[@]}" data/post_frames/train "data/$system/train"
    for set in dev test; do "${tandem[@]}" --klt-from "data/$system/train" "data/post_frames/$set" "data/$system/$set"; done
    steps-py train-deltas "${train[@]}" --delta-opts=--delta-order=1 200 1200 "data/$system/train" data/lang exp/gmm+mono "exp/$system"
    evaluate "$system" "$system" "data/$system" dev test
  done
fi

if stage 7 "narrow-band tandem, trained in white noise"; then
  steps-py add-noise "${train[@]}" --noise white --snrs 50,25,15,5 --keep-ids true data/train data/plp7/train
  for set in dev test; do steps-py subset-data --drop-features "data/$set" "data/plp7/$set"; done
  for set in train dev test; do
    steps-py make-feats "${train[@]}" --sample-frequency "$rate" --type plp --sub-bands 7 --lpc-order 2 "data/plp7/$set"
  done
  train_network "experts-$networks" data/plp7/train gmm+mono narrow-bands --epochs $((epochs / 2 + 1)) \
    --set streams=7 --set subsets=single --set subsampling=1 --set width=96 --set bottleneck=16
  for set in train dev test; do
    steps-py forward "${decode[@]}" --output bottleneck exp/narrow-bands "data/plp7/$set" "data/narrow-bands/$set"
  done
  train_experts nbt narrow-bands gmm+deltas --set streams=1 --set context=1 --set width=512 --normalise none
  combine_experts nbt nbt --method sum
fi

if stage 8 "soft missing data"; then
  steps-py train-deltas "${train[@]}" --cmvn-opts=--norm-means=false --delta-opts=--delta-order=1 150 700 \
    data/cube-root/train data/lang exp/gmm+mono exp/spectral-gmm
  evaluate spectral-gmm spectral-gmm data/cube-root dev test
  for set in dev test; do
    scoring_options smd dev "data/$set"
    steps-py adapt "${decode[@]}" "${scoring[@]}" --method missing-data --model-dir exp/spectral-gmm \
      exp/spectral-gmm/graph "data/cube-root/$set" "exp/smd/decode_$set"
  done
fi

if stage 20 "results"; then
  steps-py report exp >/dev/null
  python3 -m local.multistream.tables data/test exp
fi
