#!/usr/bin/env bash
# The usual chain of GMM systems on data/lang: PREFIX+mono, PREFIX+deltas at half the size, PREFIX+lda and PREFIX+sat.
# Training leaves its own alignments, so no step aligns in between.
#
# usage: train_gmms.sh LEAVES GAUSSIANS DATA PREFIX [OPTION_OF_EACH_STEP...]
set -euo pipefail
leaves=$1
gaussians=$2
data=$3
prefix=$4
options=("${@:5}")

steps-py train-mono "${options[@]}" "$data" data/lang "$prefix+mono"
steps-py train-deltas "${options[@]}" $((leaves / 2)) $((gaussians / 2)) \
  "$data" data/lang "$prefix+mono" "$prefix+deltas"
steps-py train-lda-mllt "${options[@]}" "$leaves" "$gaussians" "$data" data/lang "$prefix+deltas" "$prefix+lda"
steps-py train-sat "${options[@]}" "$leaves" "$gaussians" "$data" data/lang "$prefix+lda" "$prefix+sat"
