"""What an experiment directory holds besides error rates: learning curves, times, and the worst utterances."""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from steps_py.files import read_text
from steps_py.jobs.record import FOLDER as HIDDEN
from steps_py.jobs.record import read_records
from steps_py.steps.scoring import result
from steps_py.steps.scoring.word_errors import read_per_utterance

_NOT_SEARCHED = {HIDDEN, ".backup", "wav", "context", "feats", "log", result.FOLDER}
_WORST = 5
REPORT = "report"  # the slot of the report's own record

Row = dict[str, Any]


def directories(root: Path) -> Iterator[Path]:
    for folder, subfolders, _ in os.walk(root):
        subfolders[:] = sorted(set(subfolders) - _NOT_SEARCHED)
        yield Path(folder)


def learning_curves(experiment: Path) -> list[Row]:
    rows = []
    for folder in directories(experiment):
        file = folder / "learning_curve.tsv"
        if not file.exists():
            continue
        for epoch in csv.DictReader(read_text(file).splitlines(), delimiter="\t"):
            figures = {name: float(value) for name, value in epoch.items()}
            rows.append({"model": str(folder.relative_to(experiment)), **figures})
    return rows


def times(experiment: Path) -> list[Row]:
    """By step, of the experiment and of a folder `data` beside it; and by the recipe's stage, where that is known."""
    experiment = experiment.resolve()
    # Whole hundredths add up to the same total in any order.
    hundredths: Counter[tuple[str, str]] = Counter()
    runs: Counter[tuple[str, str]] = Counter()
    for root in {experiment, experiment.parent / "data"}:
        for folder in directories(root):
            for slot, record in read_records(folder).items():
                if slot != REPORT:
                    hundredths[record.stage, record.step] += round(100 * record.seconds)
                    runs[record.stage, record.step] += 1
    rows: list[Row] = []
    for (stage, step), count in runs.items():
        rows.append({"stage": stage, "step": step, "runs": count, "seconds": hundredths[stage, step] / 100})
    return sorted(rows, key=lambda row: (_stage_number(row["stage"]), row["stage"], -row["seconds"]))


def _stage_number(stage: str) -> int:
    """Steps that ran outside a numbered stage come first."""
    number = re.match(r"\d+", stage)
    return int(number[0]) if number else -1


def worst_utterances(decode: Path) -> list[Row]:
    """Those with the most errors, each with its reference, hypothesis and operation for every position."""
    counts = read_per_utterance(decode)
    with_errors = [key for key in counts if counts[key].errors]
    worst = sorted(with_errors, key=lambda key: -counts[key].errors)[:_WORST]
    # Each line has an id, a label such as ref, and then one field for each position of the alignment.
    details = {}
    for line in read_text(decode / result.FOLDER / "wer_details/per_utt").split("\n"):
        if line:
            key, label, *fields = line.split()
            if key in worst:
                details[key, label] = fields
    rows = []
    for key in worst:
        alignment = list(zip(details[key, "ref"], details[key, "hyp"], details[key, "op"], strict=True))
        rows.append({"id": key, "errors": counts[key].errors, "words": counts[key].words, "alignment": alignment})
    return rows
