"""Every step through its command, on synthetic digits and on ten times as many: seconds, and the largest process."""

import argparse
import shlex
import subprocess
import sys

from measure import ROOT, existing, new_folder, timed

from steps_py.console import print_table

SIZE = "100 600 data/train lang"
STEPS = f"""
make-data --speaker prefix corpus/wav corpus/text data/clean
validate-data data/clean
fix-data data/clean
add-noise --noise white,pink --snrs 10 data/clean data/train
combine-data data/both data/clean data/train
subset-data data/train data/fbank
denoise --method ess data/train data/ess
denoise --method logmmse data/train data/logmmse
simulate-array --num-rooms 1 --snrs 5 data/clean data/array
beamform --method mask-mvdr data/array data/beamformed
make-exemplars --speech-exemplars 1000 --noise-exemplars 500 data/clean data/train exemplars
enhance-exemplar exemplars data/train data/enhanced
make-feats --use-energy=false data/train
make-feats --type fbank data/fbank
make-feats --type rasta-plp data/ess
paste-feats data/train data/ess data/pasted
train-prior --num-gauss 32 data/train prior
compensate --method vps prior data/train data/vps
prepare-lang dict '<UNK>' lang
format-lm --text data/train lang lang_test
train-mono data/train lang mono
train-deltas {SIZE} mono deltas
train-lda-mllt {SIZE} deltas lda
train-sat {SIZE} lda sat
align data/train lang sat ali
retrain data/train lang sat retrained
make-graph lang_test sat sat/graph
decode --skip-scoring true sat/graph data/train sat/decode
score data/train lang sat/decode
adapt --method mllr sat/graph data/train sat/decode mllr/decode
rescore lang_test lang_test data/train sat/decode rescored/decode
train-nnet --config {{conf}}/conformer-laptop.conf --noise pink --epochs 2 data/fbank lang mono nnet
make-graph lang_test nnet nnet/graph
decode nnet/graph data/fbank nnet/decode
forward --output posteriors nnet data/fbank data/posteriors
make-tandem data/posteriors data/tandem
combine --method sum data/train nnet/graph data/posteriors sum/decode
combine --method mbr data/train lang sat/decode nnet/decode mbr/decode
pack sat/decode system
transcribe system data/train
report . report
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kaldi", type=existing, help="a checkout of Kaldi, whose scripts are then timed too")
    parser.add_argument("work", type=new_folder)
    args = parser.parse_args()
    commands, costs = STEPS.format(conf=shlex.quote(str(ROOT / "conf/nnet"))).strip().splitlines(), []
    for folder, utterances in ((args.work / "small", 3), (args.work / "large", 30)):
        prepare = [sys.executable, ROOT / "local/demo_prepare.py", "--voices", 12, "--utterances", utterances, "."]
        timed(shlex.join(map(str, prepare)), folder)
        costs.append([timed(f"steps-py {command}", folder) for command in commands])
    rows = []
    for command, small, large in zip(commands, *costs, strict=True):
        words = command.split()
        name = " ".join(words[:3] if words[1] in ("--method", "--type") else words[:1])
        rows.append(
            [name, *(f"{cost.seconds:.1f}" for cost in (small, large)), *(f"{c.peak_mb:.0f}" for c in (small, large))]
        )
    print_table(["step", "s, 36 utterances", "s, 360", "MB, 36", "MB, 360"], rows)
    if args.kaldi:
        own = ["--train", "train", "--sets", "train", "--our-size", "100 600", "--their-size", "100 600"]
        timed("cp -r lang lang_test data", args.work / "large")
        for script, options in (("gmm", ["--data", args.work / "large/data", *own]), ("tables", [])):
            command = [
                sys.executable,
                ROOT / f"benchmarks/{script}.py",
                "--kaldi",
                args.kaldi,
                *options,
                args.work / script,
            ]
            subprocess.run(command, check=True)


if __name__ == "__main__":
    main()
