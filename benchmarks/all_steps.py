"""Every step through its command, on synthetic digits and on ten times as many: seconds, and the largest process."""

import argparse
import shlex
import sys
from pathlib import Path

from measure import ROOT, Cost, existing, link_upstream, new_folder, timed

from steps_py.console import print_table
from steps_py.jobs.local import usable_cores

VOICES = 12
UTTERANCES = (5, 50)
TRAIN = "100 600 data/train lang"
THEIR = "--nj {nj}"
# Each step, and after || upstream's twin, which reads the same inputs.
STEPS = f"""
make-data --speaker prefix corpus/wav corpus/text data/clean
validate-data data/clean || utils/validate_data_dir.sh --no-feats data/clean
fix-data data/clean || cp -r data/clean u/fixed; utils/fix_data_dir.sh u/fixed
add-noise --noise white,pink --snrs 10 data/clean data/train
combine-data data/both data/clean data/train || utils/combine_data.sh u/both data/clean data/train
subset-data data/train data/fbank || utils/copy_data_dir.sh data/train u/train
denoise --method ess data/train data/ess
denoise --method logmmse data/train data/logmmse
simulate-array --num-rooms 1 --snrs 5 data/clean data/array
beamform --method mask-mvdr data/array data/mask
beamform --method srp-mvdr data/array data/srp
beamform --method delay-sum data/array data/sum
make-exemplars --speech-exemplars 1000 --noise-exemplars 500 data/clean data/train exemplars
enhance-exemplar exemplars data/train data/enhanced
make-feats --type mfcc --config conf/mfcc.conf data/train \
|| steps/make_mfcc.sh {THEIR} u/train; steps/compute_cmvn_stats.sh u/train
make-feats --type fbank data/fbank || steps/make_fbank.sh {THEIR} u/train; steps/compute_cmvn_stats.sh u/train
make-feats --type rasta-plp data/ess
paste-feats data/train data/ess data/pasted
train-prior --num-gauss 32 data/train prior
compensate --method vps prior data/train data/vps
prepare-lang dict '<UNK>' lang || cp -r dict u; utils/prepare_lang.sh u/dict '<UNK>' u/tmp u/lang
format-lm --text data/train lang lang_test
train-mono data/train lang mono || steps/train_mono.sh {THEIR} data/train lang u/mono
train-deltas {TRAIN} mono deltas || steps/train_deltas.sh {TRAIN} mono u/deltas
train-lda-mllt {TRAIN} deltas lda || steps/train_lda_mllt.sh {TRAIN} deltas u/lda
train-sat {TRAIN} lda sat || steps/train_sat.sh {TRAIN} lda u/sat
align data/train lang sat ali || steps/align_fmllr.sh {THEIR} data/train lang sat u/ali
retrain data/train lang sat retrained
make-graph lang_test sat sat/graph || utils/mkgraph.sh lang_test sat u/graph
decode --skip-scoring true sat/graph data/train sat/decode \
|| steps/decode_fmllr.sh {THEIR} --skip-scoring true sat/graph data/train sat/their_decode
score data/train lang sat/decode || local/score.sh data/train sat/graph sat/their_decode
adapt --method mllr sat/graph data/train sat/decode mllr/decode
rescore lang_test lang_test data/train sat/decode rescored/decode \
|| steps/lmrescore.sh lang_test lang_test data/train sat/decode sat/their_rescored
make-graph lang_test mono mono/graph
decode mono/graph data/train mono/decode || steps/decode.sh {THEIR} mono/graph data/train mono/their_decode
sweep-mllr --utterances 10,40 --classes 1,4 mono/graph data/train data/train mono mono/decode sweep
train-nnet --config {{conf}}/conformer-laptop.conf --noise pink --epochs 4 data/fbank lang mono nnet
make-graph lang_test nnet nnet/graph
decode nnet/graph data/fbank nnet/decode
forward --output posteriors nnet data/fbank data/posteriors
make-tandem data/posteriors data/tandem
combine --method sum data/train nnet/graph data/posteriors sum/decode
combine --method mbr data/train lang sat/decode nnet/decode mbr/decode
make-graph --lattices nnet/decode lang sat both/graph
decode --model-dir sat both/graph data/train both/decode
pack both/decode system
transcribe system data/train
report . report
"""


def name_of(command: str) -> str:
    step, *words = command.split()
    if step in ("decode", "make-graph"):
        return f"{step}: {next(word for word in words if '/graph' in word).partition('/')[0]}"
    return f"{step} {words[1]}" if words[0] in ("--method", "--type") else step


def run_all(folder: Path, utterances: int, pairs: list[list[str]], kaldi: Path | None) -> list[list[Cost]]:
    prepare = [sys.executable, "-m", "local.demo.prepare", "--voices", VOICES, "--utterances", utterances, "."]
    timed(shlex.join(map(str, prepare)) + "; mkdir u conf; touch conf/fbank.conf", folder)
    (folder / "conf/mfcc.conf").write_text("--use-energy=false\n")
    if kaldi:
        link_upstream(kaldi, folder)
    costs = []
    for ours, *twins in pairs:
        scripts = [f"steps-py {ours}"]
        if kaldi:
            scripts += twins
        costs.append([timed(script, folder) for script in scripts])
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kaldi", type=existing, help="a checkout of Kaldi, whose scripts are then timed too")
    parser.add_argument("work", type=new_folder)
    args = parser.parse_args()
    lines = STEPS.format(conf=shlex.quote(str(ROOT / "conf/nnet")), nj=usable_cores()).strip().splitlines()
    pairs = [line.split("||") for line in lines]
    runs = [run_all(args.work / str(utterances), utterances, pairs, args.kaldi) for utterances in UTTERANCES]
    rows = []
    for (command, *_), *sizes in zip(pairs, *runs, strict=True):
        own = [f"{costs[0].seconds:.1f}" for costs in sizes] + [f"{costs[0].peak_mb:.0f}" for costs in sizes]
        ratios = [f"{costs[1].seconds / costs[0].seconds:.1f}" if costs[1:] else "" for costs in sizes]
        rows.append([name_of(command), *own, *ratios])
    columns = [f"{what}, {VOICES * count}" for what in ("s", "MB", "speed") for count in UTTERANCES]
    print_table(["step", *columns], rows)
    print("The numbers in the heading are utterances. Speed is against upstream's script.")


if __name__ == "__main__":
    main()
