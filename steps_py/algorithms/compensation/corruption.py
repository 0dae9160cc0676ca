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
        """The orthonormal DCT-II, with Kaldi's lifter."""
        orders = np.arange(count)[:, None]
        scales = np.sqrt(np.where(orders == 0, 1, 2) / bands)
        matrix = scales * np.cos(np.pi * orders * (np.arange(bands) + 0.5) / bands)
        if lifter:
            matrix *= 1 + lifter / 2 * np.sin(np.pi * orders / lifter)
        return Cepstra(matrix)

    @cached_property
    def inverse(self) -> Floats:
        return np.linalg.pinv(self.matrix)

    def levels(self, values: Floats) -> Floats:
        """The mean over the bands, for each row of cepstra."""
        return np.asarray(values @ self.inverse.mean(axis=0))

    def jacobians(self, slopes: Floats) -> Floats:
        """C diag(slope) C+ for each row of slopes, as (gaussians, cepstra, cepstra)."""
        return np.asarray(slopes @ self._band_products).reshape(-1, len(self.matrix), len(self.matrix))

    @cached_property
    def _band_products(self) -> Floats:
        """For each band, the outer product of its column of C and its row of C+, flattened."""
        products: Floats = self.matrix.T[:, :, None] * self.inverse[:, None]
        return products.reshape(len(self.inverse), -1)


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
    """The diagonal of (I - J) S (I - J)' + J N J', for the variances S of speech and N of noise."""
    # Multiplied out, that is (1 - 2 diag J) S + (J * J) (S + N), which needs one product in place of two.
    on_diagonal = (1 - 2 * _diagonals(noise_jacobians)) * speech
    through_jacobian = apply_each(np.square(noise_jacobians), speech + noise)
    return np.asarray(np.maximum(on_diagonal + through_jacobian, VARIANCE_FLOOR))


def apply_each(matrices: Floats, vectors: Floats) -> Floats:
    """Each Gaussian's matrix times its vector."""
    return np.asarray((matrices @ vectors[..., None])[..., 0])


def _diagonals(matrices: Floats) -> Floats:
    return matrices.diagonal(axis1=-2, axis2=-1)


def corrupt(
    clean: Mixture, environment: Environment, cepstra: Cepstra, moments: Moments, keep_variances: bool = False
) -> Corrupted:
    """VTS or VPS. In each band v = n - x - h is Gaussian, and the `moments` say what softplus makes of it."""
    to_bands = cepstra.inverse.T
    to_cepstra = cepstra.matrix.T
    gap_means = (environment.noise_mean - environment.channel - clean.means) @ to_bands
    gap_variances = (clean.variances + environment.noise_variance) @ np.square(to_bands)
    shifts, slopes, left_over = moments(gap_means, gap_variances)
    means = clean.means + environment.channel + shifts @ to_cepstra
    jacobians = cepstra.jacobians(slopes)
    if keep_variances:
        return Corrupted(means, clean.variances, shifts, jacobians)
    linear_part = mixed_variances(clean.variances, environment.noise_variance, jacobians)
    return Corrupted(means, linear_part + left_over @ np.square(to_cepstra), shifts, jacobians)


def combine_log_normals(clean: Mixture, environment: Environment, cepstra: Cepstra) -> Corrupted:
    """Parallel model combination: speech and noise add as powers, and the sum is taken to be log-normal again."""
    speech_means = clean.means + environment.channel
    log_speech, speech_spread = _log_normal_moments(speech_means, clean.variances, cepstra)
    log_noise, noise_spread = _log_normal_moments(environment.noise_mean, environment.noise_variance, cepstra)
    log_total = log_speech + softplus(log_noise - log_speech)
    noise_share = np.exp(log_noise - log_total)
    spread = _outer_products(1 - noise_share) * speech_spread + _outer_products(noise_share) * noise_spread

    band_covariances = np.log1p(spread)
    band_means = log_total - _diagonals(band_covariances) / 2
    variances = ((cepstra.matrix @ band_covariances) * cepstra.matrix).sum(axis=2)  # the diagonal of C V C'
    return Corrupted(
        means=band_means @ cepstra.matrix.T,
        variances=np.maximum(variances, VARIANCE_FLOOR),
        shifts=band_means - speech_means @ cepstra.inverse.T,
        noise_jacobians=cepstra.jacobians(noise_share),
    )


def _log_normal_moments(means: Floats, variances: Floats, cepstra: Cepstra) -> tuple[Floats, Floats]:
    """The logarithms of the bands' mean powers m; and their spread, which is their covariance over m m'.

    For log powers with the mean u and the covariance V, these are u + diag(V) / 2 and exp(V) - 1.
    """
    covariances = (cepstra.inverse * variances[..., None, :]) @ cepstra.inverse.T
    log_means = means @ cepstra.inverse.T + _diagonals(covariances) / 2
    return log_means, np.expm1(np.minimum(covariances, 50))


def _outer_products(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None]
