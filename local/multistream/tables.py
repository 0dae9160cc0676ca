"""WER by condition, and the survey's plus-and-minus table rebuilt from paired tests."""

import argparse
from pathlib import Path

import numpy as np

from local.common.paper_tables import show
from steps_py.algorithms.error_statistics import paired_p_value
from steps_py.cli.main import run_with_plain_errors
from steps_py.kaldi.datadir import DataDir
from steps_py.steps.scoring.word_errors import Counts, read_per_utterance

CONDITIONS = {"narrow": "SNBand", "moving": "DNBand", "white": "WBand", "clean": "Clean"}
REAL = "NoMat"
COLUMNS = (*CONDITIONS.values(), "RFtrs", REAL)
# Each system, its baseline, the pair that is compared on robust features, and the survey's row.
SURVEY = {
    "MB": ("mb", "fullband", ("mb-jrasta", "fullband-jrasta"), "++---+"),
    "ACMB": ("acmb", "fullband", ("acmb-jrasta", "fullband-jrasta"), "++00++"),
    "MST": ("mst", "tandem", ("mst", "tandem-rasta"), "+++++0"),
    "NBT": ("nbt", "fullband", ("nbt", "fullband-jrasta"), "++++++"),
    "ACMS": ("acms", "fullband", ("acms", "fullband-jrasta"), "++++++"),
}


def verdict(ours: dict[str, Counts], theirs: dict[str, Counts], keys: list[str], originals: dict[str, str]) -> str:
    """+ or - if the difference is significant at 5%. Copies of one utterance count as one."""
    _, units = np.unique([originals.get(key, key) for key in keys], return_inverse=True)
    differences = np.bincount(units, [ours[key].errors - theirs[key].errors for key in keys]).astype(int)
    return "0" if paired_p_value(differences) >= 0.05 else "+" if differences.sum() < 0 else "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the test set")
    parser.add_argument("exp", type=Path)
    args = parser.parse_args()
    data, members = DataDir(args.data), {name: list[str]() for name in (*CONDITIONS.values(), REAL)}
    for key in data.utterances:
        members[CONDITIONS.get(data["utt2noise"].get(key, "clean"), REAL)].append(key)
    members = {name: keys for name, keys in members.items() if keys}
    counts = {
        decode.parents[1].name: read_per_utterance(decode.parent)
        for decode in sorted(args.exp.glob("*/decode_test/scoring_kaldi"))
    }
    rows: list[list[str | float | None]] = []
    for system, own in counts.items():
        totals = (Counts.total([own[key] for key in keys]) for keys in (*members.values(), data.utterances))
        rows.append([system, *(100 * total.errors / total.words for total in totals)])
    show(args.exp / "report/conditions.csv", "WER % by condition", ["system", *members, "all"], rows)
    noisy, rows = [key for name, keys in members.items() if name != "Clean" for key in keys], []
    for name, (system, baseline, robust, published) in SURVEY.items():
        if counts.keys() >= {system, baseline, *robust}:
            tests = {column: (system, baseline, keys) for column, keys in members.items()} | {"RFtrs": (*robust, noisy)}
            signs = {
                column: verdict(counts[a], counts[b], keys, data["utt2uniq"]) for column, (a, b, keys) in tests.items()
            }
            rows.append(
                [name, *(f"{signs.get(column, '?')} ({sign})" for column, sign in zip(COLUMNS, published, strict=True))]
            )
    title = "Better (+), no different (0) or worse (-) than the baseline at the 5% level; the survey's sign in brackets"
    show(args.exp / "report/signs.csv", title, ["system", *COLUMNS], rows)


if __name__ == "__main__":
    run_with_plain_errors(main)
