"""Dereverberation by weighted prediction error."""

import numpy as np

from steps_py.algorithms.array.spatial import TINY, loaded, past_frames, squared
from steps_py.algorithms.arrays import Complexes

_CELLS_AT_ONCE = 1 << 19


def dereverberate(spectrum: Complexes, taps: int, delay: int = 3, iterations: int = 3) -> Complexes:
    """Subtract from each frame what `taps` frames, from `delay` frames back, predict of it."""
    bins, channels, frames = spectrum.shape
    output = np.empty_like(spectrum)
    step = max(1, _CELLS_AT_ONCE // (taps * channels * frames))
    for first in range(0, bins, step):
        observed = estimate = spectrum[first : first + step].astype(np.complex128)
        past = np.concatenate(past_frames(observed, taps, delay), axis=1)
        for _ in range(iterations):
            power = squared(estimate).mean(axis=1, keepdims=True)
            weighted = (past / (power + 1e-6 * power.max(axis=2, keepdims=True) + TINY)).conj()
            filters = np.linalg.solve(loaded(weighted @ past.swapaxes(1, 2), 1e-7), weighted @ observed.swapaxes(1, 2))
            estimate = observed - filters.swapaxes(1, 2) @ past
        output[first : first + step] = estimate
    return output
