"""WER by condition, and the survey's plus-and-minus table rebuilt from paired tests."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

from local.common.paper_tables import Cell, publish_table
from steps_py.algorithms.error_statistics import paired_p_value
from steps_py.cli.main import run_with_plain_errors
from steps_py.kaldi.datadir import DataDir
from steps_py.steps.scoring.word_errors import Counts, read_per_utterance

# The survey's columns: static and dynamic narrow-band noise, wide-band noise, clean speech, all noise with robust
# features, and noise that matches none of these.
COLUMN_OF_NOISE = {"narrow": "SNBand", "moving": "DNBand", "white": "WBand", "clean": "Clean"}
ROBUST_FEATURES = "RFtrs"
REAL_NOISE = "NoMat"
COLUMNS = (*COLUMN_OF_NOISE.values(), ROBUST_FEATURES, REAL_NOISE)

Errors = dict[str, Counts]  # by utterance


class SurveyRow(NamedTuple):
    system: str
    baseline: str
    robust_system: str  # this pair is compared in the column for robust features
    robust_baseline: str
    published_signs: str


SURVEY = {
    "MB": SurveyRow("mb", "fullband", "mb-jrasta", "fullband-jrasta", "++---+"),
    "ACMB": SurveyRow("acmb", "fullband", "acmb-jrasta", "fullband-jrasta", "++00++"),
    "MST": SurveyRow("mst", "tandem", "mst", "tandem-rasta", "+++++0"),
    "NBT": SurveyRow("nbt", "fullband", "nbt", "fullband-jrasta", "++++++"),
    "ACMS": SurveyRow("acms", "fullband", "acms", "fullband-jrasta", "++++++"),
}


def utterances_by_column(data: DataDir) -> dict[str, list[str]]:
    members: dict[str, list[str]] = {column: [] for column in COLUMNS}
    for key in data.utterances:
        noise = data["utt2noise"].get(key, "clean")
        members[COLUMN_OF_NOISE.get(noise, REAL_NOISE)].append(key)
    return {column: keys for column, keys in members.items() if keys}


def error_percent(errors: Errors, keys: list[str]) -> float:
    total = Counts.total([errors[key] for key in keys])
    return 100 * total.errors / total.words


def sign(system: Errors, baseline: Errors, keys: list[str], originals: dict[str, str]) -> str:
    """+ or - if the difference is significant at 5%. Copies of one utterance count as one."""
    _, units = np.unique([originals.get(key, key) for key in keys], return_inverse=True)
    extra_errors = [system[key].errors - baseline[key].errors for key in keys]
    differences = np.bincount(units, extra_errors).astype(int)
    if paired_p_value(differences) >= 0.05:
        return "0"
    return "+" if differences.sum() < 0 else "-"


def publish_conditions(errors: dict[str, Errors], data: DataDir, path: Path) -> None:
    members = utterances_by_column(data) | {"all": list(data.utterances)}
    rows: list[list[Cell]] = []
    for system, own_errors in errors.items():
        rates = [error_percent(own_errors, keys) for keys in members.values()]
        rows.append([system, *rates])
    publish_table(path, "WER % by condition", ["system", *members], rows)


def publish_signs(errors: dict[str, Errors], data: DataDir, path: Path) -> None:
    members = utterances_by_column(data)
    clean = set(members.get("Clean", []))
    noisy = [key for key in data.utterances if key not in clean]
    originals = data["utt2uniq"]
    rows = []
    for name, row in SURVEY.items():
        if not errors.keys() >= {row.system, row.baseline, row.robust_system, row.robust_baseline}:
            continue
        cells = [name]
        for column, published in zip(COLUMNS, row.published_signs, strict=True):
            if column == ROBUST_FEATURES:
                found = sign(errors[row.robust_system], errors[row.robust_baseline], noisy, originals)
            elif column in members:
                found = sign(errors[row.system], errors[row.baseline], members[column], originals)
            else:
                found = "?"
            cells.append(f"{found} ({published})")
        rows.append(cells)
    title = "Better (+), no different (0) or worse (-) than the baseline at the 5% level; the survey's sign in brackets"
    publish_table(path, title, ["system", *COLUMNS], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the test set")
    parser.add_argument("exp", type=Path)
    args = parser.parse_args()
    data = DataDir(args.data)
    errors = {}
    for scoring in sorted(args.exp.glob("*/decode_test/scoring_kaldi")):
        decode = scoring.parent
        errors[decode.parent.name] = read_per_utterance(decode)
    publish_conditions(errors, data, args.exp / "report/conditions.csv")
    publish_signs(errors, data, args.exp / "report/signs.csv")


if __name__ == "__main__":
    run_with_plain_errors(main)
