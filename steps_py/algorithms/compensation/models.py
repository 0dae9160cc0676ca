"""Compensating the Gaussians of an HMM, deltas included, for one utterance."""

from dataclasses import replace
from typing import Literal

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.compensation.corruption import (
    Cepstra,
    Mixture,
    apply_each,
    combine_log_normals,
    mixed_variances,
)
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
    blocks = frames.shape[1] // len(cepstra.matrix)
    means = np.split(gaussians.means, blocks, axis=1)
    variances: list[Floats] = np.split(1 / gaussians.precisions, blocks, axis=1)
    observed = np.split(frames, blocks, axis=1)
    statics = observed[0].astype(np.float64)

    weights = gaussians.weights * np.repeat(state_counts + 1, np.diff(gaussians.starts))
    clean = Mixture(weights / weights.sum(), means[0], variances[0])
    estimator = METHODS["vts1" if method == "pmc" else method]  # PMC has no estimator of its own
    fit = estimate(statics, clean, cepstra, estimator, iterations)[-1]
    noisy = combine_log_normals(clean, fit.environment, cepstra) if method == "pmc" else fit.noisy
    means[0] = noisy.means
    variances[0] = noisy.variances

    # A delta is a small change, so it passes through the speech's Jacobian I - J. The noise's deltas have the mean 0.
    quiet = quiet_frames(cepstra.levels(statics))
    for block in range(1, blocks):
        noise_variance = np.square(observed[block][quiet]).mean(axis=0) + 0.1 * variances[block].min(axis=0)
        means[block] = means[block] - apply_each(noisy.noise_jacobians, means[block])
        variances[block] = mixed_variances(variances[block], noise_variance, noisy.noise_jacobians)
    return replace(gaussians, means=np.hstack(means), precisions=1 / np.hstack(variances))
