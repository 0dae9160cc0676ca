"""Soft missing data: where noise may dominate a band, the speech is only known to lie below what was heard."""

import math

import numba
import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.gmm import StateGaussians

_SLOPE, _CENTRE_DB, _NOISE_FRAMES = 3.0, 0.4, 10
# The normal density and distribution are looked up, for deviations from -_REACH to _REACH.
_REACH, _STEPS = 8, 256
_DEVIATIONS = np.arange(-_REACH * _STEPS, _REACH * _STEPS + 1) / _STEPS
_TABLE = np.array(
    [(math.exp(-z * z / 2) / math.sqrt(2 * math.pi), math.erfc(-z / math.sqrt(2)) / 2) for z in _DEVIATIONS]
)


def soft_mask(levels: Floats) -> Floats:
    """How surely speech dominates, for cube-root energies shaped (frames, bands) that start with noise."""
    powers = np.maximum(levels.astype(float), 1e-3) ** 3
    snrs = 10 * np.log10(np.maximum(powers / powers[:_NOISE_FRAMES].mean(axis=0) - 1, 1e-3))
    return np.asarray(1 / (1 + np.exp(-_SLOPE * (snrs - _CENTRE_DB))))


def state_scores(gaussians: StateGaussians, frames: Floats, mask: Floats) -> Floats:
    """Shaped (frames, states). Columns beyond the mask's are deltas, which count only where their band is reliable."""
    bands, precisions = mask.shape[1], gaussians.precisions
    deltas, reliable = frames[:, bands:], np.tile(mask > 0.5, frames.shape[1] // bands - 1)
    means, sharpness = gaussians.means[:, bands:], precisions[:, bands:]
    constants = 0.5 * (np.log(sharpness / (2 * np.pi)) - means**2 * sharpness)
    terms = np.hstack([reliable, reliable * deltas, reliable * deltas**2])
    scores = terms @ np.hstack([constants, means * sharpness, -0.5 * sharpness]).T + np.log(gaussians.weights)
    levels = np.maximum(frames[:, :bands].astype(float), 1e-3)
    scores += _static_scores(levels, mask, gaussians.means[:, :bands].copy(), precisions[:, :bands] ** 0.5, _TABLE)
    best = scores.max(axis=1, keepdims=True)
    return np.asarray(best + np.log(np.add.reduceat(np.exp(np.maximum(scores - best, -300)), gaussians.starts[:-1], 1)))


@numba.njit(cache=True, fastmath=True)  # type: ignore[untyped-decorator]
def _static_scores(levels: Floats, mask: Floats, means: Floats, scales: Floats, table: Floats) -> Floats:
    def place(deviation: float) -> int:
        return int(min(max(deviation + _REACH, 0), 2 * _REACH) * _STEPS + 0.5)

    scores, below_zero, spread = np.empty((len(levels), len(means))), np.empty_like(means), (1 - mask) / levels
    for g in range(len(means)):
        for band in range(levels.shape[1]):
            below_zero[g, band] = table[place(-means[g, band] * scales[g, band]), 1]
    for frame, g in np.ndindex(scores.shape):
        total, product = 0.0, 1.0
        for band in range(levels.shape[1]):
            row = place((levels[frame, band] - means[g, band]) * scales[g, band])
            present = mask[frame, band] * table[row, 0] * scales[g, band]
            product *= present + spread[frame, band] * (table[row, 1] - below_zero[g, band]) + 1e-30
            if product < 1e-250:
                total, product = total + np.log(product), 1.0
        scores[frame, g] = total + np.log(product)
    return scores
