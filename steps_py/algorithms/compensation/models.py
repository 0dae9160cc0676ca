"""Compensating the Gaussians of an HMM, deltas included, for one utterance."""

from dataclasses import replace
from typing import Literal

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.compensation.corruption import Cepstra, Mixture, combine_log_normals, mixed_variances
from steps_py.algorithms.compensation.estimation import METHODS, estimate, quiet_frames
from steps_py.algorithms.gmm import StateGaussians


def compensate_gaussians(
    gaussians: StateGaussians,
    state_counts: Floats,
    frames: Floats,
    cepstra: Cepstra,
    method: Literal["vts1", "vps", "pmc"],
    iterations: int,
) -> StateGaussians:
    """`frames` has the static features first, then blocks of deltas.

    For estimating the environment, all of the model's Gaussians act as one mixture, so no first pass is needed.
    """
    size = len(cepstra.matrix)
    means, variances, observed = (
        np.split(a, a.shape[1] // size, axis=1) for a in (gaussians.means, 1 / gaussians.precisions, frames)
    )
    weights = gaussians.weights * np.repeat(state_counts + 1, np.diff(gaussians.starts))
    clean, static = Mixture(weights / weights.sum(), means[0], variances[0]), observed[0].astype(np.float64)
    fit = estimate(static, clean, cepstra, METHODS["vts1" if method == "pmc" else method], iterations)[-1]
    noisy = combine_log_normals(clean, fit.environment, cepstra) if method == "pmc" else fit.noisy
    means[0], variances[0] = noisy.means, noisy.variances
    quiet = quiet_frames(static @ cepstra.inverse.mean(axis=0))
    for block in range(1, len(means)):
        noise_variance = np.square(observed[block][quiet]).mean(axis=0) + 0.1 * variances[block].min(axis=0)
        means[block] = means[block] - (noisy.noise_jacobians @ means[block][..., None])[..., 0]
        variances[block] = mixed_variances(variances[block], noise_variance, noisy.noise_jacobians)
    return replace(gaussians, means=np.hstack(means), precisions=1 / np.hstack(variances))
