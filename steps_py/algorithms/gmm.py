"""The diagonal Gaussians of all states of a model, and affine transforms of their means."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.rounding import divide_up

_FRAMES_AT_ONCE = 160
_NEGLIGIBLE = -30  # and exp is slow where it underflows


def log_density_constants(means: Floats, precisions: Floats) -> Floats:
    """For each dimension, the c in log N(x) = c + x mean precision - x^2 precision / 2.

    In that form, scoring many frames against many Gaussians is one matrix product.
    """
    return np.asarray(0.5 * (np.log(precisions / (2 * np.pi)) - means**2 * precisions))


def scoring_factors(weights: Floats, means: Floats, precisions: Floats) -> Floats:
    """A row for each Gaussian, whose product with a row of `frame_powers` is its weighted log density."""
    constants = np.log(weights) + log_density_constants(means, precisions).sum(axis=1)
    return np.column_stack([means * precisions, -0.5 * precisions, constants])


def frame_powers(frames: Floats) -> Floats:
    """Each frame x as [x, x^2, 1]."""
    return np.hstack([frames, frames**2, np.ones((len(frames), 1), frames.dtype)])


@dataclass(frozen=True)
class StateGaussians:
    weights: Floats  # (gaussians,)
    means: Floats  # (gaussians, dimension)
    precisions: Floats  # (gaussians, dimension)
    starts: Integers  # (states + 1,), state s owning starts[s]:starts[s + 1]

    def log_constants(self) -> Floats:
        """The part of each weighted log density that does not depend on the observation."""
        return np.asarray(np.log(self.weights) + log_density_constants(self.means, self.precisions).sum(axis=1))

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
        order = []
        for size, states in self._groups:
            for member in range(size):
                order.append(gaussians.starts[states] + member)
        factors = scoring_factors(gaussians.weights, gaussians.means, gaussians.precisions)
        self._factors = factors.astype(np.float32)[np.concatenate(order)]
        self._states = len(sizes)

    def blocks(self, frames: Floats) -> Iterator[Floats]:
        """For frames shaped (time, dimension), consecutive blocks shaped (time, states)."""
        powers = frame_powers(frames).astype(np.float32, copy=False)
        for block in np.array_split(powers, divide_up(len(powers), _FRAMES_AT_ONCE)):
            scores = np.empty((self._states, len(block)), np.float32)
            first = 0
            for size, states in self._groups:
                last = first + size * len(states)
                log_densities = self._factors[first:last] @ block.T
                scores[states] = _log_sum_exp(log_densities.reshape(size, len(states), -1))
                first = last
            yield scores.T


def _log_sum_exp(values: Floats) -> Floats:
    """Over the first axis. Unlike scipy's, it works in place, as this is the innermost loop of decoding."""
    best = values.max(axis=0)
    values -= best
    np.maximum(values, _NEGLIGIBLE, out=values)
    np.exp(values, out=values)
    return np.asarray(best + np.log(values.sum(axis=0)))
