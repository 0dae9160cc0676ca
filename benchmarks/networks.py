"""Networks, through their commands: decoding speed, memory on ten times the data, and experts together or in turn."""

import argparse
import csv
import shlex
from itertools import combinations, product
from pathlib import Path

from measure import ROOT, existing, new_folder, timed

from steps_py.console import print_table
from steps_py.files import write_atomically
from steps_py.kaldi.datadir import DataDir, format_data_dir
from steps_py.kaldi.model_dir import numbered_files
from steps_py.kaldi.programs import GZIP, gunzipped, query, run


def steps(work: Path, *words: object, one_core: bool = False):
    return timed(shlex.join(["steps-py", *map(str, words)]), work, one_core)


def write_tenfold(data: DataDir, alignments: Path, work: Path) -> None:
    """Ten copies under other ids, which the trainer takes for ten times the data."""
    tables = {}
    for name in ("wav.scp", "text", "feats.scp", "cmvn.scp", "utt2spk"):
        tables[name] = {}
        for copy, (key, value) in product(range(10), data[name].items()):
            tables[name][f"c{copy}-{key}"] = f"c{copy}-{value}" if name == "utt2spk" else value
    for name, text in format_data_dir(tables).items():
        write_atomically(work / "data" / name, text)
    for name in ("final.mdl", "tree"):
        write_atomically(work / "ali" / name, (alignments / name).read_bytes())
    write_atomically(work / "ali/num_jobs", "1\n")
    lines = query("copy-int-vector", f"ark:{gunzipped(*numbered_files(alignments, 'ali.{}.gz', ''))}", "ark,t:-")
    copies = "".join(f"c{copy}-{line}\n" for copy in range(10) for line in lines.splitlines())
    run(GZIP, feed=copies, stdout=work / "ali/ali.1.gz")


def training_seconds(model: Path) -> float:
    """Of the second epoch, which has no start-up in it."""
    first, second = csv.DictReader((model / "learning_curve.tsv").read_text().splitlines(), delimiter="\t")
    return float(second["seconds"]) - float(first["seconds"])


def conformer(recipe: Path, work: Path) -> list[list[str]]:
    test = recipe / "data/fbank/test_seen"
    model = recipe / "exp/conformer"
    words = ["decode", "--nj", 1, "--skip-scoring", "--model-dir", model, model / "graph", test, "decode"]
    rtf = steps(work, *words, one_core=True).seconds / (sum(DataDir(test).frame_counts().values()) / 100)
    write_tenfold(DataDir(recipe / "data/fbank/train_clean"), recipe / "exp/clean+deltas", work)
    options = ["--config", ROOT / "conf/nnet/conformer-laptop.conf", "--noise", recipe / "data/noise/train"]
    cost = steps(work, "train-nnet", *options, "--epochs", 1, "data", recipe / "data/lang", "ali", "tenfold")
    return [
        ["decoding, real-time factor on one core", f"{rtf:.4f}"],
        ["tenfold data, MB of a process", f"{cost.peak_mb:.0f}"],
    ]


def experts(recipe: Path, work: Path) -> list[list[str]]:
    options = ["--nj", 1, "--config", ROOT / "conf/nnet/experts-laptop.conf", "--epochs", 2]
    inputs = [recipe / "data/plp4/train", recipe / "data/lang", recipe / "exp/gmm+deltas"]

    def train(subsets: object, name: str) -> tuple[float, float]:
        """The seconds of the whole command, and of an epoch."""
        cost = steps(work, "train-nnet", *options, "--set", f"subsets={subsets}", *inputs, name, one_core=True)
        return cost.seconds, training_seconds(work / name)

    together_command, together_epoch = train("all", "together")
    in_turn_command = in_turn_epoch = 0.0
    for size in range(1, 5):
        for subset in combinations(range(1, 5), size):
            command, epoch = train([list(subset)], "+".join(str(stream) for stream in subset))
            in_turn_command += command
            in_turn_epoch += epoch
    return [
        ["15 experts, s of the commands: together, in turn", f"{together_command:.1f}, {in_turn_command:.1f}"],
        ["15 experts, s of an epoch: together, in turn", f"{together_epoch:.1f}, {in_turn_epoch:.1f}"],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--an4", type=existing, help="that recipe, finished")
    parser.add_argument("--multistream", type=existing, help="that recipe, after its stage 2")
    parser.add_argument("work", type=new_folder)
    args = parser.parse_args()
    rows = []
    if args.an4:
        rows += conformer(args.an4, args.work)
    if args.multistream:
        rows += experts(args.multistream, args.work)
    print_table(["", ""], rows)


if __name__ == "__main__":
    main()
