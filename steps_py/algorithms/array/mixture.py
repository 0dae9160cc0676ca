"""Speech masks from a two-class complex angular central Gaussian mixture, fitted to the audio itself.

In each bin, a class has a matrix R. For a frame's unit vector y of M channels, EM repeats:

    form = y^H R^-1 y
    posterior = prior / (det R * form^M), normalised over the two classes
    R = sum over the frames of posterior * y y^H / form, normalised to a trace of 1

The chance of speech in a frame is shared by all bins. That ties the classes together across frequency, so that they
need no sorting afterwards. Outer products are stored as real vectors, which turns both EM steps into matrix products.
"""

import numpy as np

from steps_py.algorithms.array.spatial import TINY
from steps_py.algorithms.arrays import Complexes, Flags, Floats

LOADING = 1e-4
_BINS_AT_ONCE = 32  # so that they stay in the cache


def speech_mask(
    spectrum: Complexes, activity: Floats, noise_only: Flags, speech_band: Flags, iterations: int
) -> Floats:
    """The chance of speech, (bins, frames), from a first guess of it for each frame.

    Only the bins of the `speech_band` have a say in which frames hold speech.
    """
    channels = spectrum.shape[1]
    products = _unit_outer_products(spectrum)
    mask: Floats = np.broadcast_to(activity.astype(np.float32), spectrum[:, 0].shape)
    weights = np.stack([mask, 1 - mask], axis=1)  # (bins, classes, frames), speech being first
    bin_shares = (speech_band / speech_band.sum()).astype(np.float32)
    for _ in range(iterations):
        precisions, log_determinants = _invert_packed(weights @ products.swapaxes(1, 2), channels)
        forms = np.maximum(precisions @ products, 1e-6)
        prior = np.where(noise_only, 1e-6, np.clip(bin_shares @ mask, 1e-3, 1 - 1e-3))
        # The logistic function of x is (1 + tanh(x / 2)) / 2, which cannot overflow.
        half_log_odds = np.log(forms[:, 1] / forms[:, 0])
        half_log_odds *= channels / 2
        half_log_odds += (log_determinants[:, 1:] - log_determinants[:, :1]) / 2
        half_log_odds += np.log(prior / (1 - prior)) / 2
        mask = 0.5 + 0.5 * np.tanh(half_log_odds)
        mask[:, noise_only] = 0
        np.divide(mask, forms[:, 0], out=weights[:, 0])
        np.divide(1 - mask, forms[:, 1], out=weights[:, 1])
    return mask


def _unit_outer_products(spectrum: Complexes) -> Floats:
    """y y^H / |y|^2 as (bins, channels^2, frames), packed: real parts on and above the diagonal, imaginary below."""
    bins, channels, frames = spectrum.shape
    products = np.empty((bins, channels, channels, frames), np.float32)
    for first in range(0, bins, _BINS_AT_ONCE):
        part = slice(first, first + _BINS_AT_ONCE)
        real = spectrum[part].real.copy()
        imaginary = spectrum[part].imag.copy()
        squared_lengths = (real * real + imaginary * imaginary).sum(axis=1, keepdims=True)
        scale = 1 / np.sqrt(squared_lengths + TINY)
        real *= scale
        imaginary *= scale
        for row in range(channels):
            # (a + ib) (c - id) = ac + bd + i (bc - ad), with c + id running over the columns.
            a = real[:, row, None]
            b = imaginary[:, row, None]
            np.add(a * real[:, row:], b * imaginary[:, row:], out=products[part, row, row:])
            np.subtract(b * real[:, :row], a * imaginary[:, :row], out=products[part, row, :row])
    return products.reshape(bins, channels**2, frames)


def _invert_packed(packed: Floats, channels: int) -> tuple[Floats, Floats]:
    """For packed matrices R (..., channels^2): vectors whose product with a packed y y^H is the form; and log det R."""
    square = np.ascontiguousarray(packed.reshape(-1, channels**2).T).reshape(channels, channels, -1)
    square /= np.trace(square) + TINY
    is_below = np.tri(channels, k=-1, dtype=bool)[..., None]
    imaginary_below = np.where(is_below, square, 0)
    matrices = np.empty(square.shape, np.complex64)
    matrices.real = np.where(is_below, square.swapaxes(0, 1), square) + LOADING * np.eye(channels)[..., None]
    matrices.imag = imaginary_below - imaginary_below.swapaxes(0, 1)

    log_determinants = _invert_in_place(matrices)

    inverses = np.where(is_below, matrices.imag, matrices.real)
    # An entry off the diagonal also stands for its mirror image.
    occurrences = (2 - np.eye(channels, dtype=np.float32))[..., None]
    vectors = (inverses * occurrences).reshape(channels**2, -1)
    return np.ascontiguousarray(vectors.T).reshape(packed.shape), log_determinants.reshape(packed.shape[:-1])


def _invert_in_place(matrices: Complexes) -> Floats:
    """For positive definite matrices shaped (channels, channels, count). Returns their log determinants.

    Gauss-Jordan runs on all matrices at once, which is many times as fast as LAPACK on one small matrix after another.
    """
    log_determinants = np.zeros(matrices.shape[2], np.float32)
    for step in range(len(matrices)):
        pivot = np.maximum(matrices[step, step].real, LOADING / 2)
        log_determinants += np.log(pivot)
        column = matrices[:, step].copy()
        matrices[:, step] = 0
        matrices[step, step] = 1
        row = matrices[step] * (1 / pivot)
        matrices -= column[:, None] * row
        matrices[step] = row
    return log_determinants
