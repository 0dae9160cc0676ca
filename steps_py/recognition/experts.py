"""Picking some experts' posteriors out of features that hold those of many, side by side."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from steps_py.errors import UserError

if TYPE_CHECKING:
    from steps_py.algorithms.arrays import Floats


@dataclass(frozen=True)
class ChosenExperts:
    states: int
    positions: list[int]  # of the chosen experts, among those of all inputs
    subsets: list[list[int]]  # the streams that each of them sees

    @property
    def streams(self) -> list[int]:
        return sorted({stream for subset in self.subsets for stream in subset})

    def posteriors(self, key: str, frames: "Floats") -> "Floats":
        """From the inputs side by side to (frames, experts, states). An expert may come as logarithms."""
        import numpy as np

        values = frames.reshape(len(frames), -1, self.states)[:, self.positions]
        is_logarithm = values.max(axis=(0, 2)) <= 0
        values[:, is_logarithm] = np.exp(values[:, is_logarithm])
        if not (np.abs(values.sum(axis=2) - 1) < 0.05).all():
            raise UserError(f"the values of {key} are no posteriors: they do not add up to 1 in every frame.")
        return values
