"""How far a training has come. With the weights and the optimiser, this is all that a checkpoint holds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass
class FigureTotals:
    """The figures that a loss reports, added up over batches."""

    sums: dict[str, float] = field(default_factory=dict)
    count: float = 0

    def add(self, sums: Mapping[str, float], count: float) -> None:
        for name, value in sums.items():
            self.sums[name] = self.sums.get(name, 0.0) + value
        self.count += count

    def means(self) -> dict[str, float]:
        return {name: value / self.count for name, value in self.sums.items()}


@dataclass
class TrainingProgress:
    epoch: int = 0  # how many are over
    position: int = 0  # steps that are over within the next one
    step: int = 0
    seconds: float = 0.0
    totals: FigureTotals = field(default_factory=FigureTotals)  # of the first process, since the last evaluation
    best_merit: float = -math.inf
    best_epoch: int = 0
    curve: list[dict[str, float]] = field(default_factory=list)  # a row for each evaluation

    @property
    def epochs_without_gain(self) -> float:
        last_evaluated = self.curve[-1]["epoch"] if self.curve else 0
        return last_evaluated - self.best_epoch
