"""The options of adapt."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from steps_py.options import option, when
from steps_py.recognition.options import SearchOptions

# Small classes learn the errors of a first pass, and Kaldi's estimators have no prior to steady them.
_WARY_MIN_FRAMES = 1000.0
_MIN_FRAMES = 100.0
_NEEDS_LABELS = when("method", "mllr", "map", "mllr+map", "regtree-fmllr")
NEEDS_TRANSFORMS = when("method", "mllr", "mllr+map", "regtree-fmllr")
NEEDS_MLLR = when("method", "mllr", "mllr+map")


@dataclass(frozen=True)
class MllrOptions(SearchOptions):
    min_frames: float | None = option(
        None, "Smaller classes share a transform: 1000, or 100 for our own estimator on alignments.", low=1
    )
    prior_frames: float = option(300.0, "mllr: pull of a class's parent on its transform, in frames.", low=0)

    def frames_needed(self, wary: bool = False) -> float:
        return self.min_frames or (_WARY_MIN_FRAMES if wary else _MIN_FRAMES)


@dataclass(frozen=True)
class AdaptOptions(MllrOptions):
    method: Literal["mllr", "map", "mllr+map", "regtree-fmllr", "vts", "pmc", "missing-data"] = option(
        "mllr", "vts, pmc and missing-data go by each utterance's noise; the others learn from LABELS."
    )
    per: str = option(
        "speaker",
        "What is adapted to: speaker, all, or each value of a table such as utt2noise.",
        needs=[_NEEDS_LABELS],
    )
    adaptation_data: Path | None = option(
        None, "The data that LABELS belong to, if that is not DATA.", needs=[_NEEDS_LABELS]
    )
    transform_dir: Path | None = option(
        None, "SAT with --adaptation-data: a decode of DATA, for its transforms.", needs=[_NEEDS_LABELS]
    )
    classes: int = option(
        32, "Leaves of the regression tree; silence has one of its own. 1 is global.", low=1, needs=[NEEDS_TRANSFORMS]
    )
    estimator: Literal["own", "kaldi"] = option(
        "own", "mllr: kaldi runs gmm-est-regtree-mllr, which has no prior.", needs=[NEEDS_MLLR]
    )
    tau: float = option(
        10.0, "map: weight of the old mean, in frames.", low=0.001, needs=[when("method", "map", "mllr+map")]
    )
    moments: Literal["taylor", "vps"] = option(
        "taylor", "vts: first-order Taylor series, or the moments of VPS.", needs=[when("method", "vts")]
    )
    iterations: int = option(
        3,
        "vts, pmc: EM iterations for each utterance's noise and channel.",
        low=0,
        high=200,
        needs=[when("method", "vts", "pmc")],
    )
