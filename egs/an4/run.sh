#!/usr/bin/env bash
# Real speech (AN4) in real noise: GMM baselines, front ends, adaptation, a network, and the best systems.
# What is not given is downloaded.
set -euo pipefail
invoked_from=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")"

corpus=  # DIR: AN4, with etc/ and wav/
noise=  # DIR: noise recordings; or folders train, dev, seen and unseen of them
sets=  # DIR: ready data directories (train_clean, train_multi, dev_noisy, test_*, array_*) in place of --noise
test_sets=test_clean,test_seen,test_unseen  # LIST: to decode beside dev_noisy (test_clean,test_seen,test_unseen)
leaves=1000  # N: tied states (1000)
gaussians=6000  # N: Gaussians (6000)
spaces=mel  # LIST: exemplar spaces to compare; the paper has mel,dft,ms (mel)
exemplars=10000  # N: of speech; noise has half as many (10000)
epochs=180  # N: of the network (180)
long_epochs=450  # N: of the network of the best systems (450)

. ./path.sh
. ./cmd.sh
. "$root/local/common/recipe.sh"
parse_options "$invoked_from" "$@"
check_setup "$train_cmd" "$decode_cmd"

train=(--nj "$nj" --cmd "$train_cmd")
train_nnet=(--nj "$nj" --cmd "${nnet_cmd:-$train_cmd}")
decode=(--nj "$nj" --cmd "$decode_cmd" --by noise)
# The dev set comes first, because its decode chooses the weights for the others.
read -ra evaluated <<<"dev_noisy ${test_sets//,/ }"
exemplar_counts=(--speech-exemplars "$exemplars" --noise-exemplars $((exemplars / 2)))

if [[ -z $sets ]] && stage 0 "downloads"; then
  [[ -n $corpus ]] || python3 -m local.common.download an4 downloads
  [[ -n $noise ]] || python3 -m local.common.download esc10 downloads
fi

if stage 1 "data, noise and grammar"; then
  bash "$root/local/an4/make_sets.sh" "$corpus" "$noise" "$sets" "${train[@]}"
  steps-py prepare-lang "${train[@]}" data/dict "<UNK>" data/lang
  steps-py format-lm "${train[@]}" --word-loop data/lang data/lang_test
fi

if stage 2 "features"; then
  for set in train_clean train_multi "${evaluated[@]}"; do
    steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/$set"
  done
fi

if stage 3 "clean and multi-condition systems, up to SAT"; then
  for training in clean multi; do
    bash "$root/local/common/train_gmms.sh" "$leaves" "$gaussians" data/train_$training exp/$training "${train[@]}"
    dir=exp/$training+sat
    steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
    for set in "${evaluated[@]}"; do
      steps-py decode "${decode[@]}" --dev $dir/decode_dev_noisy $dir/graph "data/$set" "$dir/decode_$set"
    done
  done
  steps-py report exp
fi

if stage 4 "the same through extended spectral subtraction"; then
  for set in train_clean train_multi "${evaluated[@]}"; do
    steps-py denoise "${train[@]}" --method ess "data/$set" "data/ess/$set"
    steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/ess/$set"
  done
  for training in clean multi; do
    bash "$root/local/common/train_gmms.sh" "$leaves" "$gaussians" \
      data/ess/train_$training exp/$training+ess "${train[@]}"
    dir=exp/$training+ess+sat
    steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
    for set in "${evaluated[@]}"; do
      steps-py decode "${decode[@]}" --dev $dir/decode_dev_noisy $dir/graph "data/ess/$set" "$dir/decode_$set"
    done
  done
fi

if stage 5 "MLLR"; then
  for dir in exp/{clean,multi}+sat exp/{clean,multi}+ess+sat; do
    if [[ $dir == *+ess+* ]]; then data=data/ess; else data=data; fi
    for set in "${evaluated[@]}"; do
      steps-py adapt "${decode[@]}" --method mllr --estimator kaldi --dev "$dir+mllr/decode_dev_noisy" \
        --compare "$dir/decode_$set" "$dir/graph" "$data/$set" "$dir/decode_$set" "$dir+mllr/decode_$set"
    done
  done
fi

if [[ -z $sets || -d $sets/array_test ]] && stage 6 "a microphone array"; then
  if [[ -z $sets ]]; then
    levels=(--snrs "5,0" --copies each-snr --snr-above-hz 80)
    steps-py simulate-array "${train[@]}" "${levels[@]}" --noise data/noise/dev --seed 1 data/dev_clean data/array_dev
    steps-py simulate-array "${train[@]}" "${levels[@]}" --noise data/noise/seen --seed 2 \
      data/test_clean data/array_test
  else
    steps-py subset-data "$sets/array_dev" data/array_dev
    steps-py subset-data "$sets/array_test" data/array_test
  fi
  for set in array_dev array_test; do
    steps-py beamform "${train[@]}" --microphones 5 "data/$set" "data/ch5/$set"
    for method in delay-sum srp-mvdr mask-mvdr; do
      steps-py beamform "${train[@]}" --method $method "data/$set" "data/$method/$set"
    done
    for front_end in ch5 delay-sum srp-mvdr mask-mvdr; do
      dir=exp/$front_end+multi+sat
      steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/$front_end/$set"
      steps-py decode "${decode[@]}" --dev $dir/decode_array_dev --model-dir exp/multi+sat \
        exp/multi+sat/graph "data/$front_end/$set" "$dir/decode_$set"
    done
  done
fi

if stage 7 "exemplar enhancement, and the multi-condition system retrained on it"; then
  steps-py make-exemplars "${train[@]}" "${exemplar_counts[@]}" --space mel \
    data/train_clean data/noise/train exp/exemplars/mel
  data=data/mel+adaptive
  for set in train_multi "${evaluated[@]}"; do
    steps-py enhance-exemplar "${train[@]}" --adaptive true exp/exemplars/mel "data/$set" "$data/$set"
    steps-py make-feats "${train[@]}" --config conf/mfcc.conf "$data/$set"
  done
  dir=exp/clean+mel+adaptive+sat
  for set in "${evaluated[@]}"; do
    steps-py decode "${decode[@]}" --dev $dir/decode_dev_noisy --model-dir exp/clean+sat \
      exp/clean+sat/graph "$data/$set" "$dir/decode_$set"
  done
  steps-py retrain "${train[@]}" $data/train_multi data/lang exp/multi+sat exp/multi+mel+adaptive+sat+retrain
  bash "$root/local/common/train_gmms.sh" "$leaves" "$gaussians" $data/train_multi exp/multi+mel+adaptive "${train[@]}"
  for dir in exp/multi+mel+adaptive+sat+retrain exp/multi+mel+adaptive+sat; do
    steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
    for set in "${evaluated[@]}"; do
      steps-py decode "${decode[@]}" --dev $dir/decode_dev_noisy $dir/graph "$data/$set" "$dir/decode_$set"
    done
  done
fi

if stage 8 "exemplar spaces, fixed and adaptive"; then
  for space in ${spaces//,/ }; do
    steps-py make-exemplars "${train[@]}" "${exemplar_counts[@]}" --space "$space" \
      data/train_clean data/noise/train "exp/exemplars/$space"
    for set in dev_noisy test_unseen; do
      steps-py enhance-exemplar "${train[@]}" --adaptive false "exp/exemplars/$space" "data/$set" "data/$space/$set"
      steps-py enhance-exemplar "${train[@]}" --adaptive true \
        "exp/exemplars/$space" "data/$set" "data/$space+adaptive/$set"
      for front_end in "$space" "$space+adaptive"; do
        dir=exp/clean+$front_end+sat
        steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/$front_end/$set"
        steps-py decode "${decode[@]}" --dev "$dir/decode_dev_noisy" --model-dir exp/clean+sat \
          exp/clean+sat/graph "data/$front_end/$set" "$dir/decode_$set"
      done
    done
  done
fi

if stage 9 "the Speecon paper's chain on monophones"; then
  for set in train_multi "${evaluated[@]}"; do
    steps-py denoise "${train[@]}" --method logmmse --gain-floor 0.1 "data/$set" "data/logmmse/$set"
    steps-py make-feats "${train[@]}" --config conf/mfcc.conf "data/logmmse/$set"
  done
  steps-py train-mono "${train[@]}" --totgauss 3400 --power 0 data/train_multi data/lang exp/multi+mono32
  for dir in exp/clean+mono exp/multi+mono32; do
    steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
    for set in "${evaluated[@]}"; do
      steps-py decode "${decode[@]}" --dev $dir/decode_dev_noisy $dir/graph "data/$set" "$dir/decode_$set"
    done
  done
  for front_end in logmmse mel+adaptive; do
    data=data/$front_end
    dir=exp/multi+$front_end+mono32
    retrained=$dir+retrain
    steps-py retrain "${train[@]}" $data/train_multi data/lang exp/multi+mono32 $retrained
    steps-py make-graph --cmd "$decode_cmd" data/lang_test $retrained $retrained/graph
    for set in "${evaluated[@]}"; do
      steps-py decode "${decode[@]}" --dev $dir/decode_dev_noisy --model-dir exp/multi+mono32 \
        exp/multi+mono32/graph "$data/$set" "$dir/decode_$set"
      steps-py decode "${decode[@]}" --dev $retrained/decode_dev_noisy \
        $retrained/graph "$data/$set" "$retrained/decode_$set"
      steps-py adapt "${decode[@]}" --method mllr --classes 2 --dev $retrained+mllr/decode_dev_noisy \
        --compare "$retrained/decode_$set" \
        $retrained/graph "$data/$set" "$retrained/decode_$set" "$retrained+mllr/decode_$set"
    done
  done
fi

if stage 10 "a Conformer, trained by MMI in ever new noise"; then
  for set in train_clean "${evaluated[@]}"; do
    steps-py subset-data --drop-features "data/$set" "data/fbank/$set"
    steps-py make-feats "${train[@]}" --type fbank --config conf/fbank.conf "data/fbank/$set"
  done
  dir=exp/conformer
  steps-py train-nnet "${train_nnet[@]}" --config "$root/conf/nnet/conformer-laptop.conf" --noise data/noise/train \
    --auxiliary mask --auxiliary-weight 0.5 --epochs "$epochs" data/fbank/train_clean data/lang exp/clean+deltas $dir
  steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
  for set in "${evaluated[@]}"; do
    steps-py decode "${decode[@]}" --dev $dir/decode_dev_noisy $dir/graph "data/fbank/$set" "$dir/decode_$set"
  done
fi

if stage 11 "the best systems, for one microphone and for the array"; then
  model=exp/long-conformer
  steps-py train-nnet "${train_nnet[@]}" --config "$root/conf/nnet/conformer-long.conf" --noise data/noise/train \
    --snrs=-5,25 --clean-share 0.15 --auxiliary mask --auxiliary-weight 0.5 --epochs "$long_epochs" \
    data/fbank/train_clean data/lang exp/clean+deltas $model
  # O and OH sound the same and are equally likely, so the decoder's choice between them would be arbitrary.
  steps-py format-lm "${train[@]}" --word-loop --ties-by data/train_clean data/lang data/lang_ties
  steps-py make-graph --cmd "$decode_cmd" data/lang_test $model $model/graph_test
  steps-py make-graph --cmd "$decode_cmd" data/lang_ties $model $model/graph_ties
  declare -A graph_of=([long-conformer]=$model/graph_test [long-conformer+ties]=$model/graph_ties)

  # The GMM adds its scores to the network's lattices. It is the weaker model, so it needs high weights against it.
  for system in long-conformer long-conformer+ties; do
    first=exp/$system
    second=$first+multi+sat
    for set in "${evaluated[@]}"; do
      steps-py decode "${decode[@]}" --dev $first/decode_dev_noisy --model-dir $model \
        "${graph_of[$system]}" "data/fbank/$set" "$first/decode_$set"
      steps-py make-graph --nj "$nj" --cmd "$decode_cmd" --lattices "$first/decode_$set" \
        data/lang exp/multi+sat "$second/graph_$set"
      steps-py decode "${decode[@]}" --dev $second/decode_dev_noisy --max-lmwt 40 --model-dir exp/multi+sat \
        "$second/graph_$set" "data/$set" "$second/decode_$set"
    done
  done
  steps-py pack exp/long-conformer+ties+multi+sat/decode_dev_noisy exp/best

  if [[ -d data/array_test ]]; then
    for set in {ch5,mask-mvdr}/array_{dev,test}; do
      steps-py subset-data --drop-features "data/$set" "data/fbank/$set"
      steps-py make-feats "${train[@]}" --type fbank --config conf/fbank.conf "data/fbank/$set"
    done
    for system in long-conformer long-conformer+ties; do
      for set in array_dev array_test; do
        for front_end in ch5 mask-mvdr; do
          dir=exp/$front_end+$system
          steps-py decode "${decode[@]}" --dev $dir/decode_array_dev --model-dir $model \
            "${graph_of[$system]}" "data/fbank/$front_end/$set" "$dir/decode_$set"
        done
        second=exp/mask-mvdr+$system+multi+sat
        steps-py make-graph --nj "$nj" --cmd "$decode_cmd" --lattices "exp/mask-mvdr+$system/decode_$set" \
          data/lang exp/multi+sat "$second/graph_$set"
        steps-py decode "${decode[@]}" --dev $second/decode_array_dev --max-lmwt 40 --model-dir exp/multi+sat \
          "$second/graph_$set" "data/mask-mvdr/$set" "$second/decode_$set"
      done
    done
    steps-py pack exp/mask-mvdr+long-conformer+ties+multi+sat/decode_array_dev exp/best_array
  fi
fi

if stage 12 "a small Conformer in a few minutes, by cross-entropy and by MMI"; then
  for objective in ce mmi; do
    dir=exp/small-conformer-$objective
    steps-py train-nnet "${train_nnet[@]}" --config "$root/conf/nnet/conformer-laptop.conf" --noise data/noise/train \
      --set width=128 --set layers=4 --set dropout=0.1 --masking 1 --batch-frames 3000 --epochs $((epochs / 6 + 1)) \
      --objective $objective data/fbank/train_clean data/lang exp/clean+deltas $dir
    steps-py make-graph --cmd "$decode_cmd" data/lang_test $dir $dir/graph
    for set in "${evaluated[@]}"; do
      steps-py decode "${decode[@]}" --dev $dir/decode_dev_noisy $dir/graph "data/fbank/$set" "$dir/decode_$set"
    done
  done
fi

if stage 20 "results"; then
  steps-py report exp
fi
