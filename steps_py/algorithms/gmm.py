"""The diagonal Gaussians of all states of a model, and affine transforms of their means."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from steps_py.algorithms.arrays import Floats, Integers

_FRAMES_AT_ONCE = 160
_NEGLIGIBLE = -30  # and exp is slow where it underflows


@dataclass(frozen=True)
class StateGaussians:
    weights: Floats  # (gaussians,)
    means: Floats  # (gaussians, dimension)
    precisions: Floats  # (gaussians, dimension)
    starts: Integers  # (states + 1,), state s owning starts[s]:starts[s + 1]

    def log_constants(self) -> Floats:
        """The part of each weighted log density that does not depend on the observation."""
        terms = np.log(self.precisions / (2 * np.pi)) - self.means**2 * self.precisions
        return np.asarray(np.log(self.weights) + 0.5 * terms.sum(axis=1))

    def with_transformed_means(self, transforms: Floats, chosen: Integers) -> "StateGaussians":
        """Gaussian g gets the mean A m + b of `transforms[chosen[g]]` = [A b]; -1 leaves it as it is."""
        means = self.means.copy()
        for index, transform in enumerate(transforms):
            members = chosen == index
            means[members] = self.means[members] @ transform[:, :-1].T + transform[:, -1]
        return replace(self, means=means)


class StateScorer:
    """Log-likelihoods of all states, by one matrix product for each block of frames.

    Kaldi scores a state and a frame at a time, which is several times slower even though it skips inactive states.
    """

    def __init__(self, gaussians: StateGaussians) -> None:
        sizes = np.diff(gaussians.starts)
        # States of equal size are summed together, as one array shaped (size, states, frames).
        self._groups = [(int(size), np.flatnonzero(sizes == size)) for size in np.unique(sizes)]
        order = np.concatenate(
            [(np.arange(size)[:, None] + gaussians.starts[states]).ravel() for size, states in self._groups]
        )
        terms = [
            gaussians.means * gaussians.precisions,
            -0.5 * gaussians.precisions,
            gaussians.log_constants()[:, None],
        ]
        self._factors = np.hstack(terms, dtype=np.float32)[order]
        self._states = len(sizes)

    def blocks(self, frames: Floats) -> Iterator[Floats]:
        """For frames shaped (time, dimension), consecutive blocks shaped (time, states)."""
        powers = np.hstack([frames, frames**2, np.ones((len(frames), 1))], dtype=np.float32)
        for block in np.array_split(powers, -(-len(powers) // _FRAMES_AT_ONCE)):
            scores, first = np.empty((self._states, len(block)), np.float32), 0
            for size, states in self._groups:
                last = first + size * len(states)
                parts = (self._factors[first:last] @ block.T).reshape(size, len(states), -1)
                best = parts.max(axis=0)
                parts -= best
                np.exp(np.maximum(parts, _NEGLIGIBLE, out=parts), out=parts)
                scores[states], first = best + np.log(parts.sum(axis=0)), last
            yield scores.T
