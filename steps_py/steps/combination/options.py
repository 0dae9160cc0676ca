"""The options of combine."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from steps_py.options import option, when
from steps_py.recognition.options import SearchOptions
from steps_py.steps.combination.experts import CHOICE_HELP

OF_POSTERIORS = ("sum", "product", "full")
NEEDS_POSTERIORS = when("method", *OF_POSTERIORS)


@dataclass(frozen=True)
class CombineOptions(SearchOptions):
    method: Literal["sum", "product", "full", "map", "rover", "mbr"] = option(
        "mbr", "sum, product and full combination take posteriors; map, rover and mbr take decodes."
    )
    experts: str = option("all", f"Posteriors: {CHOICE_HELP}", needs=[NEEDS_POSTERIORS])
    weights: Literal["equal", "entropy", "snr", "learned"] = option(
        "equal", "Posteriors: weights of the experts.", needs=[NEEDS_POSTERIORS]
    )
    levels: Path | None = option(
        None, "For snr weights: DATA with features of --type cube-root.", needs=[when("weights", "snr")]
    )
    learn_from: tuple[Path, ...] = option(
        (), "For learned weights: each input's posteriors of other, dev data.", needs=[when("weights", "learned")]
    )
    alignments: Path | None = option(
        None, "For learned weights: alignments of that data by one of the networks.", needs=[when("weights", "learned")]
    )
    priors: Path | None = option(
        None, "Posteriors of another tool: a text file of the states' counts.", needs=[NEEDS_POSTERIORS]
    )
    alpha: float = option(
        0.6,
        "rover: weight of the votes, against that of the confidences.",
        low=0,
        high=1,
        needs=[when("method", "rover")],
    )
    gap_confidence: float = option(
        0.7, "rover: confidence of having no word.", low=0, high=1, needs=[when("method", "rover")]
    )
