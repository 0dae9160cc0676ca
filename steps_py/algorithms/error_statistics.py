"""How far a word error rate can be trusted. Arrays are by independent unit: an utterance with all its copies."""

from collections.abc import Iterator

import numpy as np

from steps_py.algorithms.arrays import Floats, Integers

RESAMPLES = 5000
_CELLS_AT_ONCE = 2_000_000


def _batch_sizes(units: int) -> Iterator[int]:
    """The resamples are drawn in batches, to bound the memory."""
    size = max(1, _CELLS_AT_ONCE // units)
    return (min(size, RESAMPLES - first) for first in range(0, RESAMPLES, size))


def rate_interval(errors: Integers, words: Integers) -> tuple[float, float]:
    """A 95% bootstrap interval of errors per hundred words. `errors` may be the difference between two systems."""
    rng = np.random.default_rng(0)
    rates: list[Floats] = []
    for size in _batch_sizes(len(words)):
        drawn = rng.integers(len(words), size=(size, len(words)))
        drawn_errors = errors[drawn].sum(axis=1)
        drawn_words = np.maximum(words[drawn].sum(axis=1), 1)
        rates.append(100 * drawn_errors / drawn_words)
    low, high = np.percentile(np.concatenate(rates), [2.5, 97.5])
    return float(low), float(high)


def paired_p_value(differences: Integers) -> float:
    """Two-sided permutation test: were the systems alike, each unit's difference could as well have the other sign."""
    rng = np.random.default_rng(0)
    observed = abs(differences.sum())
    as_large = 0
    for size in _batch_sizes(len(differences)):
        signs = 2 * rng.integers(2, size=(size, len(differences))) - 1
        as_large += int(np.count_nonzero(np.abs(signs @ differences) >= observed))
    return (as_large + 1) / (RESAMPLES + 1)  # the observed signs count as one more draw, so that p is never 0
