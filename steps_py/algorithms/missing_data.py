"""Soft missing data: where noise may dominate a band, the speech is only known to lie below the observed level.

After Barker and others, a band with the level y and the mask m has the likelihood

    m N(y) + (1 - m) (integral of N from 0 to y) / y
"""

import math
from functools import cache

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.compiled import compiled
from steps_py.algorithms.gmm import StateGaussians, log_density_constants

# The mask is a sigmoid of the SNR.
_SLOPE = 3.0
_CENTRE_DB = 0.4
_NOISE_FRAMES = 10
_LOWEST_LEVEL = 1e-3
# The normal density and distribution are looked up in a table, with this many rows for each standard deviation.
_ROWS_PER_DEVIATION = 256
_LARGEST_DEVIATION = 8


@cache
def _normal_table() -> Floats:
    last = _LARGEST_DEVIATION * _ROWS_PER_DEVIATION
    deviations = np.arange(-last, last + 1) / _ROWS_PER_DEVIATION
    densities = np.exp(-(deviations**2) / 2) / math.sqrt(2 * math.pi)
    distribution = [math.erfc(-deviation / math.sqrt(2)) / 2 for deviation in deviations]
    return np.column_stack([densities, distribution])


def soft_mask(levels: Floats) -> Floats:
    """How surely speech dominates, for cube-root energies shaped (frames, bands) that start with noise."""
    powers = np.maximum(levels.astype(float), _LOWEST_LEVEL) ** 3
    noise = powers[:_NOISE_FRAMES].mean(axis=0)
    snrs_db = 10 * np.log10(np.maximum(powers / noise - 1, 1e-3))
    return np.asarray(1 / (1 + np.exp(-_SLOPE * (snrs_db - _CENTRE_DB))))


def state_scores(gaussians: StateGaussians, frames: Floats, mask: Floats) -> Floats:
    """Log-likelihoods shaped (frames, states). The frames' columns beyond the mask's are deltas."""
    bands = mask.shape[1]
    means = gaussians.means
    precisions = gaussians.precisions
    levels = np.maximum(frames[:, :bands].astype(float), _LOWEST_LEVEL)
    scores = _delta_scores(frames[:, bands:], mask, means[:, bands:], precisions[:, bands:])
    scores = scores + np.log(gaussians.weights)
    scores += _static_scores(levels, mask, means[:, :bands].copy(), precisions[:, :bands] ** 0.5, _normal_table())
    best = scores.max(axis=1, keepdims=True)
    relative = np.exp(np.maximum(scores - best, -300))
    by_state = np.add.reduceat(relative, gaussians.starts[:-1], axis=1)
    return np.asarray(best + np.log(by_state))


def _delta_scores(deltas: Floats, mask: Floats, means: Floats, precisions: Floats) -> Floats:
    """Nothing bounds the delta of a noisy band, so it is left out."""
    reliable = np.tile(mask > 0.5, deltas.shape[1] // mask.shape[1]).astype(deltas.dtype)
    terms = np.hstack([reliable, reliable * deltas, reliable * deltas**2])
    factors = np.hstack([log_density_constants(means, precisions), means * precisions, -0.5 * precisions])
    return terms @ factors.T


@compiled(fastmath=True)
def _static_scores(levels: Floats, mask: Floats, means: Floats, scales: Floats, table: Floats) -> Floats:
    """Shaped (frames, gaussians). `scales` are the inverse standard deviations."""

    def row_of(deviation: float) -> int:
        from_first = min(max(deviation + _LARGEST_DEVIATION, 0), 2 * _LARGEST_DEVIATION)
        return int(from_first * _ROWS_PER_DEVIATION + 0.5)

    below_zero = np.empty_like(means)
    for gaussian in range(len(means)):
        for band in range(levels.shape[1]):
            below_zero[gaussian, band] = table[row_of(-means[gaussian, band] * scales[gaussian, band]), 1]
    masked_weights = (1 - mask) / levels
    scores = np.empty((len(levels), len(means)))
    for frame, gaussian in np.ndindex(scores.shape):
        # Logarithms are slow, so the likelihoods are multiplied until they are about to underflow.
        total = 0.0
        product = 1.0
        for band in range(levels.shape[1]):
            row = row_of((levels[frame, band] - means[gaussian, band]) * scales[gaussian, band])
            as_speech = mask[frame, band] * table[row, 0] * scales[gaussian, band]
            as_noise = masked_weights[frame, band] * (table[row, 1] - below_zero[gaussian, band])
            product *= as_speech + as_noise + 1e-30
            if product < 1e-250:
                total += np.log(product)
                product = 1.0
        scores[frame, gaussian] = total + np.log(product)
    return scores
