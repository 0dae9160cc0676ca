"""The MMSE estimate of clean features."""

import math

import numpy as np

from steps_py.algorithms.arrays import Diagnostics, Floats
from steps_py.algorithms.compensation.corruption import Cepstra, Mixture
from steps_py.algorithms.compensation.estimation import METHODS, estimate, posteriors, with_noise_codeword

# The prior models no more cepstra than this, whatever the features: finer detail is mostly pitch.
MOST_CEPSTRA = 13
NATS_TO_DB = 10 / math.log(10)


def prior_domain(features: Cepstra) -> tuple[Cepstra, Floats]:
    """The cepstra of a prior for these features, and the matrix that takes features there."""
    count, bands = features.matrix.shape
    cepstra = Cepstra.of_kaldi(min(count, MOST_CEPSTRA), bands)
    return cepstra, cepstra.matrix @ features.inverse


class Compensator:
    def __init__(self, prior: Mixture, features: Cepstra, method: str, iterations: int, remove_channel: bool) -> None:
        self.cepstra, self.projection = prior_domain(features)
        self.prior = with_noise_codeword(prior, self.cepstra) if method == "cdcn" else prior
        self.features, self.method = features, METHODS[method]
        self.iterations, self.remove_channel = iterations, remove_channel

    def __call__(self, frames: Floats) -> tuple[Floats, Diagnostics]:
        """Each frame loses the shifts of the Gaussians, weighted by their posteriors."""
        projected = frames @ self.projection.T
        fits = estimate(projected, self.prior, self.cepstra, self.method, self.iterations)
        environment, noisy = fits[-1].environment, fits[-1].noisy
        channel = self.cepstra.inverse @ environment.channel
        corrections = (noisy.shifts + self.remove_channel * channel) @ self.features.matrix.T
        estimated = np.vstack(
            [shares @ corrections for _, shares, _ in posteriors(projected, self.prior.weights, noisy)]
        )
        return frames - estimated, {
            "noise_level_db": round(NATS_TO_DB * float((self.cepstra.inverse @ environment.noise_mean).mean()), 1),
            "channel_gain_db": round(NATS_TO_DB * float(channel.mean()), 1),
            "iterations": len(fits) - 1,
            "log_likelihood_per_frame": round(fits[-1].log_likelihood, 3),
        }
