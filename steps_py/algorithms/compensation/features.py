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
        self.features = features
        self.method = METHODS[method]
        self.iterations = iterations
        self.remove_channel = remove_channel

    def __call__(self, frames: Floats) -> tuple[Floats, Diagnostics]:
        """The VPS paper's estimate: x = z - sum over the Gaussians k of P(k | z) (noisy mean - clean mean)."""
        projected = frames @ self.projection.T
        fits = estimate(projected, self.prior, self.cepstra, self.method, self.iterations)
        noisy = fits[-1].noisy
        channel = self.cepstra.inverse @ fits[-1].environment.channel
        noise = self.cepstra.inverse @ fits[-1].environment.noise_mean
        band_shifts = noisy.shifts + channel if self.remove_channel else noisy.shifts
        shifts = band_shifts @ self.features.matrix.T
        corrections = [shares @ shifts for _, shares, _ in posteriors(projected, self.prior.weights, noisy)]
        return frames - np.vstack(corrections), {
            "noise_level_db": round(NATS_TO_DB * float(noise.mean()), 1),
            "channel_gain_db": round(NATS_TO_DB * float(channel.mean()), 1),
            "iterations": len(fits) - 1,
            "log_likelihood_per_frame": round(fits[-1].log_likelihood, 3),
        }
