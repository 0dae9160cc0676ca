"""The word error rates of a finished Speecon experiment, as the paper's tables need them."""

from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from local.common.paper_tables import read_rows, read_wers
from steps_py.files import read_fields

TRAININGS = {"clean": "Clean", "multi": "M-C"}
MLLR_PHASE = "ess+mono+mllr"
_FRAMES_IN_A_SECOND = 100

Rates = dict[str, float]  # by set, such as cs1_CAR


class SweepPoint(NamedTuple):
    """MLLR with one amount of adaptation data and one number of classes."""

    utterances: int
    seconds: float
    wer: float
    held_out_gain: float


class CurvePoint(NamedTuple):
    """Means over the test sets, for one amount of adaptation data."""

    utterances: int
    seconds: float
    held_out_wer: float
    oracle_wer: float


# Picks the number of classes, from the points of one amount of data.
ClassChoice = Callable[[list[SweepPoint]], SweepPoint]


def by_held_out(points: list[SweepPoint]) -> SweepPoint:
    return max(points, key=lambda point: point.held_out_gain)


def by_oracle(points: list[SweepPoint]) -> SweepPoint:
    """On the test set itself, as in the paper."""
    return min(points, key=lambda point: point.wer)


def read_sweep(path: Path) -> list[list[SweepPoint]]:
    """The points of each amount of data, from the least to the most."""
    by_amount: dict[int, list[SweepPoint]] = {}
    for row in read_rows(path):
        seconds = int(row["frames"]) / _FRAMES_IN_A_SECOND
        point = SweepPoint(int(row["utterances"]), seconds, float(row["wer"]), float(row["held_out_gain"]))
        by_amount.setdefault(point.utterances, []).append(point)
    return list(by_amount.values())


class SpeeconResults:
    def __init__(self, lists: Path, exp: Path) -> None:
        self._exp = exp
        self._wers = read_wers(exp / "report")
        self.channels = sorted({name.partition("_")[0] for _, name in self._wers})
        self.sets = []
        for [subset] in read_fields(lists / "tested"):
            for channel in self.channels:
                name = f"{channel}_{subset}"
                if ("clean+mono", name) in self._wers:
                    self.sets.append(name)

    def sweeps(self, training: str) -> dict[str, list[list[SweepPoint]]]:
        """By set, for the sets that have one."""
        files = {name: self._exp / f"{training}+{MLLR_PHASE}/sweep_{name}/sweep.csv" for name in self.sets}
        return {name: read_sweep(file) for name, file in files.items() if file.exists()}

    def rates(self, training: str, phase: str, choose: ClassChoice = by_held_out) -> Rates:
        """After MLLR, a set's rate is the mean over the amounts of data."""
        if phase != MLLR_PHASE:
            system = f"{training}+{phase}"
            return {name: self._wers[system, name] for name in self.sets if (system, name) in self._wers}
        rates = {}
        for name, amounts in self.sweeps(training).items():
            rates[name] = fmean(choose(points).wer for points in amounts)
        return rates

    def curve(self, training: str) -> list[CurvePoint]:
        """A set with too little data for an amount counts with its largest."""
        sweeps = list(self.sweeps(training).values())
        if not sweeps:
            return []
        longest = max(sweeps, key=lambda amounts: amounts[-1][0].utterances)
        curve = []
        for position, points in enumerate(longest):
            of_each_set = [amounts[min(position, len(amounts) - 1)] for amounts in sweeps]
            held_out = [by_held_out(candidates) for candidates in of_each_set]
            oracle = [by_oracle(candidates) for candidates in of_each_set]
            curve.append(
                CurvePoint(
                    utterances=points[0].utterances,
                    seconds=fmean(point.seconds for point in held_out),
                    held_out_wer=fmean(point.wer for point in held_out),
                    oracle_wer=fmean(point.wer for point in oracle),
                )
            )
        return curve
