# shellcheck shell=bash
# Where the programs are. Cluster jobs read this file too.
# To use your own Kaldi: export KALDI_ROOT=/path/to/kaldi

# A copy of the recipe has its own local/ and conf/; in the checkout they are shared.
if [[ -d local ]]; then root=$PWD; else root=$PWD/../..; fi
if [[ -d $root/.venv/bin ]]; then export PATH=$root/.venv/bin:$PATH; fi
export PYTHONPATH=$root${PYTHONPATH:+:$PYTHONPATH}  # for python3 -m local.CORPUS.SCRIPT
