"""Dereverberation by weighted prediction error (WPE).

In each bin, with y a frame, p the past frames stacked, and v the power of the estimate x, it repeats:

    G = (sum of p p^H / v)^-1 (sum of p y^H / v)
    x = y - G^H p
"""

import numpy as np

from steps_py.algorithms.array.spatial import TINY, diagonally_loaded, past_frames, squared
from steps_py.algorithms.arrays import Complexes

_CELLS_AT_ONCE = 1 << 19


def dereverberate(spectrum: Complexes, taps: int, delay: int = 3, iterations: int = 3) -> Complexes:
    """Subtract from each frame what `taps` frames, from `delay` frames back, predict of it."""
    bins, channels, frames = spectrum.shape
    output = np.empty_like(spectrum)
    bins_at_once = max(1, _CELLS_AT_ONCE // (taps * channels * frames))
    for first in range(0, bins, bins_at_once):
        part = slice(first, first + bins_at_once)
        observed = spectrum[part].astype(np.complex128)
        past = np.concatenate(past_frames(observed, taps, delay), axis=1)
        estimate = observed
        for _ in range(iterations):
            power = squared(estimate).mean(axis=1, keepdims=True)
            floored_power = power + 1e-6 * power.max(axis=2, keepdims=True) + TINY
            # Conjugating here gives the conjugate of G, which is what the prediction needs.
            weighted = (past / floored_power).conj()
            among_past = diagonally_loaded(weighted @ past.swapaxes(1, 2), 1e-7)
            with_present = weighted @ observed.swapaxes(1, 2)
            filters = np.linalg.solve(among_past, with_present)
            estimate = observed - filters.swapaxes(1, 2) @ past
        output[part] = estimate
    return output
