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
    files = (file for folder in directories(experiment) if (file := folder / "learning_curve.tsv").exists())
    return [
        {"model": str(file.parent.relative_to(experiment)), **{name: float(value) for name, value in row.items()}}
        for file in files
        for row in csv.DictReader(read_text(file).splitlines(), delimiter="\t")
    ]


def times(experiment: Path) -> list[Row]:
    """By step, of the experiment and of a folder `data` beside it; and by the recipe's stage, where that is known."""
    seconds, runs = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for folder in (
        folder for root in {experiment.resolve(), experiment.resolve().parent / "data"} for folder in directories(root)
    ):
        for slot, record in read_records(folder).items():
            if slot == REPORT:
                continue
            seconds[record.stage, record.step] += round(100 * record.seconds)
            runs[record.stage, record.step] += 1
    order = sorted(runs, key=lambda key: ([*map(int, re.findall(r"^\d+", key[0]))], key[0], -seconds[key]))
    return [{"stage": key[0], "step": key[1], "runs": runs[key], "seconds": seconds[key] / 100} for key in order]


def worst_utterances(decode: Path) -> list[Row]:
    """Those with the most errors, each with its reference, hypothesis and operation for every position."""
    counts = read_per_utterance(decode)
    keys = [key for key in sorted(counts, key=lambda key: -counts[key].errors)[:_WORST] if counts[key].errors]
    lines = (line.split() for line in read_text(decode / result.FOLDER / "wer_details/per_utt").split("\n") if line)
    rows = {(key, label): words for key, label, *words in lines if key in keys}
    return [
        {"id": key, "errors": counts[key].errors, "words": counts[key].words}
        | {"alignment": list(zip(*(rows[key, label] for label in ("ref", "hyp", "op")), strict=True))}
        for key in keys
    ]
