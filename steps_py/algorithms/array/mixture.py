"""Speech masks from a two-class complex angular central Gaussian mixture, fitted to the audio itself.

The chance of speech in a frame is shared by all bins. That ties the classes together across frequency, so that they
need no sorting afterwards. Outer products are stored as real vectors, which turns both EM steps into matrix products.
"""

import numpy as np

from steps_py.algorithms.array.spatial import TINY
from steps_py.algorithms.arrays import Complexes, Flags, Floats

LOADING = 1e-4


def speech_mask(spectrum: Complexes, activity: Floats, noise_only: Flags, voting: Flags, iterations: int) -> Floats:
    """The chance of speech, (bins, frames), from a first guess of it for each frame.

    Only the `voting` bins have a say in which frames hold speech.
    """
    channels = spectrum.shape[1]
    products = _unit_outer_products(spectrum)
    mask: Floats = np.broadcast_to(activity.astype(np.float32), spectrum[:, 0].shape)
    weights = np.stack([mask, 1 - mask], axis=1)
    ballot = (voting / voting.sum()).astype(np.float32)
    for _ in range(iterations):
        precisions, log_determinants = _invert(weights @ products.swapaxes(1, 2), channels)
        forms = np.maximum(precisions @ products, 1e-6)
        prior = np.where(noise_only, 1e-6, np.clip(ballot @ mask, 1e-3, 1 - 1e-3))
        # The logit is halved, since the logistic function is (1 + tanh(x / 2)) / 2.
        logit = np.log(forms[:, 1] / forms[:, 0])
        logit *= channels / 2
        logit += (log_determinants[:, 1:] - log_determinants[:, :1]) / 2
        logit += np.log(prior / (1 - prior)) / 2
        mask = 0.5 + 0.5 * np.tanh(logit)
        mask[:, noise_only] = 0
        np.divide(mask, forms[:, 0], out=weights[:, 0])
        np.divide(1 - mask, forms[:, 1], out=weights[:, 1])
    return mask


def _unit_outer_products(spectrum: Complexes) -> Floats:
    """y y^H / |y|^2 as (bins, channels^2, frames): the real part on and above the diagonal, the imaginary below."""
    bins, channels, frames = spectrum.shape
    products = np.empty((bins, channels, channels, frames), np.float32)
    for first in range(0, bins, 32):  # a stretch that stays in the cache
        part, out = spectrum[first : first + 32], products[first : first + 32]
        real, imaginary = part.real.copy(), part.imag.copy()
        scale = 1 / np.sqrt((real * real + imaginary * imaginary).sum(axis=1, keepdims=True) + TINY)
        real *= scale
        imaginary *= scale
        for row in range(channels):
            a, b = real[:, row, None], imaginary[:, row, None]
            np.add(a * real[:, row:], b * imaginary[:, row:], out=out[:, row, row:])
            np.subtract(b * real[:, :row], a * imaginary[:, :row], out=out[:, row, :row])
    return products.reshape(bins, channels**2, frames)


def _invert(packed: Floats, channels: int) -> tuple[Floats, Floats]:
    """For packed covariances (..., channels^2): vectors whose product with a packed y y^H is y^H R^-1 y; and log det R.

    Gauss-Jordan runs on all matrices at once, which is many times as fast as LAPACK on one small matrix after another.
    """
    square = np.ascontiguousarray(packed.reshape(-1, channels**2).T).reshape(channels, channels, -1)
    square /= np.trace(square) + TINY
    below = np.tri(channels, k=-1, dtype=bool)[..., None]
    lower = square * below
    matrices = np.empty(square.shape, np.complex64)
    matrices.real = np.where(below, square.swapaxes(0, 1), square) + LOADING * np.eye(channels)[..., None]
    matrices.imag = lower - lower.swapaxes(0, 1)
    log_determinants = np.zeros(square.shape[2], np.float32)
    for step in range(channels):
        pivot = np.maximum(matrices[step, step].real, LOADING / 2)
        log_determinants += np.log(pivot)
        column = matrices[:, step].copy()
        matrices[:, step] = 0
        matrices[step, step] = 1
        row = matrices[step] * (1 / pivot)
        matrices -= column[:, None] * row
        matrices[step] = row
    twice_off_diagonal = (2 - np.eye(channels, dtype=np.float32))[..., None]
    vectors = (np.where(below, matrices.imag, matrices.real) * twice_off_diagonal).reshape(channels**2, -1)
    return np.ascontiguousarray(vectors.T).reshape(packed.shape), log_determinants.reshape(packed.shape[:-1])
