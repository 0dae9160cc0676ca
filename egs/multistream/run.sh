#!/usr/bin/env bash
# The multi-band, tandem and multi-stream systems of Hagen and Morris's survey, trained on clean speech.
# It runs on AN4, which is downloaded if it is not given, or on your own clean data directories.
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
rate=16000  # N: sampling rate of the features (16000)
dev_utterances=50  # N: of the dev set, each in every condition (50)
networks=laptop  # SIZE: laptop or paper (laptop)
epochs=8  # N: (8)

. ./path.sh
. ./cmd.sh
. "$root/local/common/recipe.sh"
parse_options "$invoked_from" "$@"
check_setup "$train_cmd" "$decode_cmd"

train=(--nj "$nj" --cmd "$train_cmd")
train_experts=(--nj "$nj" --cmd "${nnet_cmd:-$train_cmd}" --config "$root/conf/nnet/experts-$networks.conf")
forward=(--nj "$nj" --cmd "$decode_cmd")
# In noise, clean-trained systems insert many words, so the best weights lie beyond the usual ones.
decode=(--nj "$nj" --cmd "$decode_cmd" --by noise --min-lmwt 8 --max-lmwt 22 --word-ins-penalty "0,1,3")

if [[ -z $train_data$sets ]] && stage 0 "downloads"; then
  [[ -n $corpus ]] || python3 -m local.common.download an4 downloads
  [[ -n $noise ]] || python3 -m local.common.download esc10 downloads
fi

if stage 1 "clean speech, and narrow-band, moving, wide-band and real noise"; then
  if [[ -z $train_data$dev_data$test_data$lang ]]; then
    bash "$root/local/an4/make_sets.sh" "$corpus" "$noise" "$sets" "${train[@]}"
    steps-py prepare-lang "${train[@]}" data/dict "<UNK>" data/lang
    steps-py format-lm "${train[@]}" --word-loop data/lang data/lang_test
    train_data=data/train_clean
    dev_data=data/dev_clean
    test_data=data/test_clean
  else
    [[ -n $train_data && -n $dev_data && -n $test_data && -n $lang && -z $corpus$sets ]] ||
      die "give all of --train-data, --dev-data, --test-data and --lang, and neither --corpus nor --sets."
    [[ -z $noise ]] || python3 -m local.common.split_noise "$noise" data/noise
    python3 -m local.common.save --link-to "$lang" data/lang data/lang_test
  fi
  steps-py subset-data "$train_data" data/train
  available=$(grep -c . "$dev_data/utt2spk")
  steps-py subset-data "$dev_data" $((available < dev_utterances ? available : dev_utterances)) data/parts/dev_clean
  steps-py subset-data "$test_data" data/parts/test_clean
  declare -A pool_of=([dev]=dev [test]=unseen)
  declare -A seed_of=([dev]=1 [test]=2)
  for set in dev test; do
    part=data/parts/$set
    mixing=("${train[@]}" --snr-above-hz 80 --seed "${seed_of[$set]}")
    steps-py add-noise "${mixing[@]}" --noise narrow --snrs 12,0 ${part}_clean ${part}_narrow
    steps-py add-noise "${mixing[@]}" --noise moving --snrs 12,0 ${part}_clean ${part}_moving
    steps-py add-noise "${mixing[@]}" --noise white --snrs 20,12 ${part}_clean ${part}_white
    real_noise=data/noise/${pool_of[$set]}
    [[ -d $real_noise ]] || real_noise=data/noise/train # no system here is trained on it
    if [[ -d $real_noise ]]; then
      steps-py add-noise "${mixing[@]}" --noise "$real_noise" --snrs 20,12 ${part}_clean ${part}_real
    fi
    steps-py combine-data data/$set "$part"_*
  done
fi

if stage 2 "features and alignments"; then
  for set in train dev test; do
    for kind in plp rasta-plp jrasta-plp msg cube-root; do
      steps-py subset-data --drop-features data/$set data/$kind/$set
      steps-py make-feats "${train[@]}" --sample-frequency "$rate" --type $kind data/$kind/$set
    done
    for kind in plp jrasta-plp; do
      steps-py subset-data --drop-features data/$set data/${kind}4/$set
      steps-py make-feats "${train[@]}" --sample-frequency "$rate" --type $kind --sub-bands 4 data/${kind}4/$set
    done
    steps-py paste-feats "${train[@]}" data/{plp,rasta-plp,msg}/$set data/streams/$set
  done
  steps-py make-feats "${train[@]}" --sample-frequency "$rate" --config conf/mfcc.conf data/train
  steps-py train-mono "${train[@]}" data/train data/lang exp/gmm+mono
  steps-py train-deltas "${train[@]}" 300 2000 data/train data/lang exp/gmm+mono exp/gmm+deltas
fi

if stage 3 "full-band hybrids; standard and all-combinations multi-band"; then
  for kind in plp jrasta-plp; do
    if [[ $kind == plp ]]; then suffix=""; else suffix=-jrasta; fi
    fullband=fullband$suffix
    bands=bands$suffix
    # The baseline is as wide as four experts.
    steps-py train-nnet "${train_experts[@]}" --epochs "$epochs" --set streams=1 --set width=768 \
      data/$kind/train data/lang exp/gmm+deltas exp/$fullband
    steps-py train-nnet "${train_experts[@]}" --epochs "$epochs" data/${kind}4/train data/lang exp/gmm+deltas exp/$bands
    steps-py make-graph --cmd "$decode_cmd" data/lang_test exp/$fullband exp/$fullband/graph
    steps-py make-graph --cmd "$decode_cmd" data/lang_test exp/$bands exp/$bands/graph
    for set in dev test; do
      steps-py forward "${forward[@]}" --output posteriors exp/$fullband data/$kind/$set data/post_$fullband/$set
      steps-py forward "${forward[@]}" --output posteriors exp/$bands data/${kind}4/$set data/post_$bands/$set
      steps-py combine "${decode[@]}" --method sum --dev exp/$fullband/decode_dev \
        data/$set exp/$fullband/graph data/post_$fullband/$set exp/$fullband/decode_$set
      steps-py combine "${decode[@]}" --method product --experts single --dev exp/mb$suffix/decode_dev \
        data/$set exp/$bands/graph data/post_$bands/$set exp/mb$suffix/decode_$set
      steps-py combine "${decode[@]}" --method full --dev exp/acmb$suffix/decode_dev \
        data/$set exp/$bands/graph data/post_$bands/$set exp/acmb$suffix/decode_$set
    done
  done

  # Other rules and weights for the experts on PLP.
  steps-py align "${train[@]}" data/plp4/dev data/lang exp/bands exp/bands/ali_dev
  for set in dev test; do
    inputs=("data/$set" exp/bands/graph "data/post_bands/$set")
    steps-py combine "${decode[@]}" --method sum --experts single \
      --dev exp/mb-sum/decode_dev "${inputs[@]}" exp/mb-sum/decode_$set
    steps-py combine "${decode[@]}" --method full --experts single \
      --dev exp/acmb-approximated/decode_dev "${inputs[@]}" exp/acmb-approximated/decode_$set
    steps-py combine "${decode[@]}" --method full --weights entropy \
      --dev exp/acmb-entropy/decode_dev "${inputs[@]}" exp/acmb-entropy/decode_$set
    steps-py combine "${decode[@]}" --method full --weights snr --levels data/cube-root/$set \
      --dev exp/acmb-snr/decode_dev "${inputs[@]}" exp/acmb-snr/decode_$set
    steps-py combine "${decode[@]}" --method full --weights learned \
      --learn-from data/post_bands/dev --alignments exp/bands/ali_dev \
      --dev exp/acmb-learned/decode_dev "${inputs[@]}" exp/acmb-learned/decode_$set
  done
fi

# The columns of data/streams: 13 of PLP, 13 of RASTA-PLP, and the rest of MSG.
three_streams=(--set "streams=[13,13,-1]")

if stage 4 "all-combinations multi-stream, by posteriors and by hypotheses"; then
  steps-py train-nnet "${train_experts[@]}" --epochs "$epochs" "${three_streams[@]}" \
    data/streams/train data/lang exp/gmm+deltas exp/streams
  steps-py make-graph --cmd "$decode_cmd" data/lang_test exp/streams exp/streams/graph
  declare -A streams_of=([plp]=1 [rasta]=2 [msg]=3 [plp+rasta]=1+2 [plp+msg]=1+3 [rasta+msg]=2+3 [concatenation]=1+2+3)
  for set in dev test; do
    steps-py forward "${forward[@]}" --output posteriors exp/streams data/streams/$set data/post_streams/$set
    inputs=("data/$set" exp/streams/graph "data/post_streams/$set")
    steps-py combine "${decode[@]}" --method full --dev exp/acms/decode_dev "${inputs[@]}" exp/acms/decode_$set
    steps-py combine "${decode[@]}" --method full --weights entropy \
      --dev exp/acms-entropy/decode_dev "${inputs[@]}" exp/acms-entropy/decode_$set
    decodes=()
    for expert in plp rasta plp+rasta msg plp+msg rasta+msg concatenation; do
      steps-py combine "${decode[@]}" --method sum --experts "${streams_of[$expert]}" \
        --dev exp/$expert/decode_dev "${inputs[@]}" exp/$expert/decode_$set
      decodes+=("exp/$expert/decode_$set")
    done
    for method in map rover mbr; do
      steps-py combine "${decode[@]}" --method $method --dev exp/acms-$method/decode_dev \
        data/$set data/lang_test "${decodes[@]}" exp/acms-$method/decode_$set
    done
  done
fi

if stage 5 "hypotheses of monophone, triphone and word units"; then
  steps-py train-nnet "${train_experts[@]}" --epochs "$epochs" --set streams=1 \
    data/streams/train data/lang exp/gmm+mono exp/monophones
  steps-py make-graph --cmd "$decode_cmd" data/lang_test exp/monophones exp/monophones/graph

  python3 -m local.multistream.word_units data/lang data/dict_words
  steps-py prepare-lang "${train[@]}" --position-dependent-phones false \
    data/dict_words "$(<data/lang/oov.txt)" data/lang_words
  cmp -s data/lang/words.txt data/lang_words/words.txt ||
    die "data/lang numbers its words otherwise than prepare-lang does."
  python3 -m local.common.save data/lang_words/G.fst <data/lang_test/G.fst
  steps-py train-mono "${train[@]}" --totgauss 2500 data/train data/lang_words exp/gmm+words
  steps-py train-nnet "${train_experts[@]}" --epochs "$epochs" --set streams=1 \
    data/streams/train data/lang_words exp/gmm+words exp/words
  steps-py make-graph --cmd "$decode_cmd" data/lang_words exp/words exp/words/graph

  for set in dev test; do
    steps-py forward "${forward[@]}" --output posteriors exp/monophones data/streams/$set data/post_monophones/$set
    steps-py combine "${decode[@]}" --method sum --dev exp/monophones/decode_dev \
      data/$set exp/monophones/graph data/post_monophones/$set exp/monophones/decode_$set
    steps-py decode "${decode[@]}" --dev exp/words/decode_dev exp/words/graph data/streams/$set exp/words/decode_$set
    steps-py combine "${decode[@]}" --method map --dev exp/units-map/decode_dev \
      data/$set data/lang_test exp/{monophones,concatenation,words}/decode_$set exp/units-map/decode_$set
  done
fi

if stage 6 "single-stream and multi-stream tandem"; then
  steps-py train-nnet "${train_experts[@]}" --epochs "$epochs" "${three_streams[@]}" --set subsets=single \
    --set subsampling=1 data/streams/train data/lang exp/gmm+mono exp/frames
  for set in train dev test; do
    steps-py forward "${forward[@]}" --output posteriors exp/frames data/streams/$set data/post_frames/$set
  done
  declare -A experts_of=([tandem]=1 [tandem-rasta]=2 [mst]=single)
  for system in tandem tandem-rasta mst; do
    dir=exp/$system
    steps-py make-tandem "${train[@]}" --experts "${experts_of[$system]}" data/post_frames/train data/$system/train
    steps-py train-deltas "${train[@]}" --delta-opts=--delta-order=1 200 1200 \
      data/$system/train data/lang exp/gmm+mono $dir
    steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
    for set in dev test; do
      steps-py make-tandem "${train[@]}" --experts "${experts_of[$system]}" --klt-from data/$system/train \
        data/post_frames/$set data/$system/$set
      steps-py decode "${decode[@]}" --dev $dir/decode_dev $dir/graph data/$system/$set $dir/decode_$set
    done
  done
fi

if stage 7 "narrow-band tandem, trained in white noise"; then
  steps-py add-noise "${train[@]}" --noise white --snrs 50,25,15,5 --keep-ids true data/train data/plp7/train
  steps-py subset-data --drop-features data/dev data/plp7/dev
  steps-py subset-data --drop-features data/test data/plp7/test
  for set in train dev test; do
    steps-py make-feats "${train[@]}" --sample-frequency "$rate" --type plp --sub-bands 7 --lpc-order 2 data/plp7/$set
  done
  steps-py train-nnet "${train_experts[@]}" --epochs $((epochs / 2 + 1)) --set streams=7 --set subsets=single \
    --set subsampling=1 --set width=96 --set bottleneck=16 data/plp7/train data/lang exp/gmm+mono exp/narrow-bands
  for set in train dev test; do
    steps-py forward "${forward[@]}" --output bottleneck exp/narrow-bands data/plp7/$set data/narrow-bands/$set
  done
  steps-py train-nnet "${train_experts[@]}" --epochs "$epochs" --set streams=1 --set context=1 --set width=512 \
    --normalise none data/narrow-bands/train data/lang exp/gmm+deltas exp/nbt
  steps-py make-graph --cmd "$decode_cmd" data/lang_test exp/nbt exp/nbt/graph
  for set in dev test; do
    steps-py forward "${forward[@]}" --output posteriors exp/nbt data/narrow-bands/$set data/post_nbt/$set
    steps-py combine "${decode[@]}" --method sum --dev exp/nbt/decode_dev \
      data/$set exp/nbt/graph data/post_nbt/$set exp/nbt/decode_$set
  done
fi

if stage 8 "soft missing data"; then
  dir=exp/spectral-gmm
  steps-py train-deltas "${train[@]}" --cmvn-opts=--norm-means=false --delta-opts=--delta-order=1 150 700 \
    data/cube-root/train data/lang exp/gmm+mono $dir
  steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
  for set in dev test; do
    steps-py decode "${decode[@]}" --dev $dir/decode_dev $dir/graph data/cube-root/$set $dir/decode_$set
    steps-py adapt "${decode[@]}" --method missing-data --dev exp/smd/decode_dev --model-dir $dir \
      $dir/graph data/cube-root/$set exp/smd/decode_$set
  done
fi

if stage 20 "results"; then
  steps-py report exp >/dev/null
  python3 -m local.multistream.tables data/test exp
fi
