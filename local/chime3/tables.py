"""Results as the CHiME-3 challenge reports them, beside the published ones."""

import argparse
from pathlib import Path

from local.chime3.corpus import ENVIRONMENTS
from local.common.paper_tables import Cell, publish_table, read_rows, read_wers
from steps_py.cli.main import run_with_plain_errors
from steps_py.files import read_text

SETS = ("dt05_simu", "dt05_real", "et05_simu", "et05_real")
PAPER_ON_REAL_TEST_DATA = {
    "srp-mvdr+sat": 37.7,
    "srp-mvdr+dnn": 34.5,
    "srp-mvdr+cnn-dnn": 27.0,
    "srp-mvdr+mel+cnn-dnn": 24.4,
    "srp-mvdr+mel+adaptive+cnn-dnn": 23.1,
    "srp-mvdr+dft+cnn-dnn": 24.9,
    "srp-mvdr+dft+adaptive+cnn-dnn": 22.8,
    "srp-mvdr+ms+cnn-dnn": 27.2,
    "srp-mvdr+ms+adaptive+cnn-dnn": 25.1,
}
# From egs/chime3/s5/RESULTS of Kaldi.
KALDI = {
    "GMM, channel 5": (18.36, 18.62, 21.40, 32.54),
    "GMM, BeamformIt": (14.87, 12.78, 23.13, 23.06),
    "DNN, BeamformIt": (11.08, 9.59, 17.48, 17.89),
    "DNN with sMBR, BeamformIt": (9.90, 8.58, 16.01, 15.88),
    "the same, 5-gram and RNNLM": (7.83, 6.45, 12.86, 12.79),
}


def publish_by_environment(report: Path, wers: dict[tuple[str, str], float]) -> None:
    breakdowns = {}
    for row in read_rows(report / "breakdowns.csv"):
        breakdowns[row["system"], row["set"], row["value"]] = float(row["wer"])
    for name in SETS:
        rows: list[list[Cell]] = []
        for (system, scored_set), wer in wers.items():
            if scored_set == name:
                parts = [breakdowns.get((system, name, environment)) for environment in ENVIRONMENTS]
                rows.append([system, wer, *parts])
        publish_table(report / f"{name}.csv", f"WER % on {name}", ["system", "all", *ENVIRONMENTS], rows)


def publish_summary(report: Path, wers: dict[tuple[str, str], float], pruning: str) -> None:
    rows: list[list[Cell]] = []
    for system in dict.fromkeys(system for system, _ in wers):
        rates = [wers.get((system, name)) for name in SETS]
        rows.append([system, *rates, PAPER_ON_REAL_TEST_DATA.get(system)])
    for system, published in KALDI.items():
        rows.append([f"published by Kaldi: {system}", *published, None])
    title = f"WER %, with the LM weight from dt05 pooled, and the trigram {pruning}"
    publish_table(report / "summary.csv", title, ["system", *SETS, "published by the paper, real data"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lang", type=Path, help="with the pruned grammar")
    parser.add_argument("report", type=Path)
    args = parser.parse_args()
    wers = read_wers(args.report)
    publish_by_environment(args.report, wers)
    publish_summary(args.report, wers, read_text(args.lang / "pruning").strip())


if __name__ == "__main__":
    run_with_plain_errors(main)
