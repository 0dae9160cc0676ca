"""What an environment does to Gaussians of clean speech."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.compensation.moments import Moments, softplus

VARIANCE_FLOOR = 1e-4


@dataclass(frozen=True)
class Cepstra:
    """A linear map between log-Mel bands and what the Gaussians model."""

    matrix: Floats  # (cepstra, bands)

    @staticmethod
    def of_kaldi(count: int, bands: int, lifter: float = 0) -> "Cepstra":
        orders = np.arange(count)[:, None]
        basis = np.sqrt(np.where(orders, 2, 1) / bands) * np.cos(np.pi * orders * (np.arange(bands) + 0.5) / bands)
        return Cepstra(basis * (1 + lifter / 2 * np.sin(np.pi * orders / lifter)) if lifter else basis)

    @cached_property
    def inverse(self) -> Floats:
        return np.linalg.pinv(self.matrix)

    def jacobians(self, slopes: Floats) -> Floats:
        """C diag(slope) C+ for each row of slopes, as (gaussians, cepstra, cepstra)."""
        return np.asarray(slopes @ self._band_products).reshape(-1, len(self.matrix), len(self.matrix))

    @cached_property
    def _band_products(self) -> Floats:
        return np.asarray(self.matrix.T[:, :, None] * self.inverse[:, None]).reshape(len(self.inverse), -1)


@dataclass(frozen=True)
class Mixture:
    weights: Floats
    means: Floats
    variances: Floats


@dataclass(frozen=True)
class Environment:
    channel: Floats
    noise_mean: Floats
    noise_variance: Floats


@dataclass(frozen=True)
class Corrupted:
    means: Floats
    variances: Floats
    shifts: Floats  # (gaussians, bands): what the noise adds in each log-Mel band
    noise_jacobians: Floats  # of the means with respect to the noise; those for speech and channel are I less these


def mixed_variances(speech: Floats, noise: Floats, noise_jacobians: Floats) -> Floats:
    """The diagonal of J S J' + (I - J) N (I - J)', J being the Jacobian for speech."""
    squares = np.square(noise_jacobians)
    own = (1 - 2 * noise_jacobians.diagonal(0, 1, 2)) * speech
    return np.asarray(np.maximum(own + (squares @ (speech + noise)[..., None])[..., 0], VARIANCE_FLOOR))


def corrupt(
    clean: Mixture, environment: Environment, cepstra: Cepstra, moments: Moments, keep_variances: bool = False
) -> Corrupted:
    gap = (environment.noise_mean - environment.channel - clean.means) @ cepstra.inverse.T
    shifts, slopes, rest = moments(gap, (clean.variances + environment.noise_variance) @ np.square(cepstra.inverse.T))
    jacobians, variances = cepstra.jacobians(slopes), clean.variances
    if not keep_variances:
        variances = mixed_variances(variances, environment.noise_variance, jacobians) + rest @ np.square(
            cepstra.matrix.T
        )
    return Corrupted(clean.means + environment.channel + shifts @ cepstra.matrix.T, variances, shifts, jacobians)


def combine_log_normals(clean: Mixture, environment: Environment, cepstra: Cepstra) -> Corrupted:
    """Parallel model combination: speech and noise add as powers, and the sum is taken to be log-normal again."""
    to_bands, to_cepstra = cepstra.inverse, cepstra.matrix

    def in_bands(means: Floats, variances: Floats) -> tuple[Floats, Floats]:
        """The logarithm of the mean power, and the covariance of the power over the products of its means."""
        covariances = (to_bands * variances[..., None, :]) @ to_bands.T
        return means @ to_bands.T + covariances.diagonal(0, -2, -1) / 2, np.expm1(np.minimum(covariances, 50))

    speech, speech_spread = in_bands(clean.means + environment.channel, clean.variances)
    noise, noise_spread = in_bands(environment.noise_mean, environment.noise_variance)
    total = speech + softplus(noise - speech)
    share = np.exp(noise - total)
    covariances = np.log1p(
        (1 - share)[:, :, None] * (1 - share)[:, None] * speech_spread
        + share[:, :, None] * share[:, None] * noise_spread
    )
    bands = total - covariances.diagonal(0, 1, 2) / 2
    variances = np.maximum(((to_cepstra @ covariances) * to_cepstra).sum(axis=2), VARIANCE_FLOOR)
    shifts = bands - (clean.means + environment.channel) @ to_bands.T
    return Corrupted(bands @ to_cepstra.T, variances, shifts, cepstra.jacobians(share))
