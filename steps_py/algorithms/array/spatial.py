"""Spectra, covariances and beamformer weights. Covariances are (bins, channels, channels), weights (bins, channels)."""

from dataclasses import dataclass

import numpy as np

from steps_py.algorithms.arrays import Complexes, Excerpt, Flags, Floats
from steps_py.algorithms.stft import Stft

SPEED_OF_SOUND = 343.0
TINY = 1e-20
_FEWEST_NOISE_FRAMES = 5
_QUIET_SHARE = 0.2


@dataclass(frozen=True)
class ArraySpectrum:
    values: Complexes
    hz: Floats
    noise_only: Flags  # the frames that lie wholly in context without the talker
    stft: Stft
    length: int

    @staticmethod
    def of(excerpt: Excerpt, stft: Stft) -> "ArraySpectrum":
        length = excerpt.samples.shape[1]
        values = np.empty((stft.size // 2 + 1, len(excerpt.samples), stft.frame_count(length)), np.complex64)
        for channel, samples in enumerate(excerpt.samples):
            values[:, channel] = stft.analyse(samples).T
        centres = stft.hop * np.arange(values.shape[2])
        is_before = centres + stft.size // 2 <= excerpt.start
        is_after = centres - stft.size // 2 >= excerpt.end
        noise_only = (is_before | is_after) & excerpt.context_is_noise
        return ArraySpectrum(values, np.fft.rfftfreq(stft.size, 1 / excerpt.rate), noise_only, stft, length)

    @property
    def speech_band(self) -> Flags:
        return (self.hz > 100) & (self.hz < 4000)

    def synthesise(self, output: Complexes) -> Floats:
        """From (bins, frames)."""
        return self.stft.synthesise(output.T, self.length)

    def noise_frames(self) -> Flags:
        """The context if there is enough of it, else the quietest frames that are not digital silence."""
        sounding: Flags = self.values[len(self.hz) // 8].any(axis=0)  # any one bin shows digital silence
        context: Flags = self.noise_only & sounding
        if np.count_nonzero(context) >= _FEWEST_NOISE_FRAMES:
            return context
        if not sounding.any():
            sounding = np.ones_like(sounding)
        loudness = self.loudness()
        is_quiet = loudness <= np.quantile(loudness[sounding], _QUIET_SHARE)
        return np.asarray(is_quiet & sounding)

    def loudness(self) -> Floats:
        """Each frame's level over its bins' usual ones, in the band where speech is strong."""
        power = squared(self.values[self.speech_band]).sum(axis=1) + TINY
        geometric_mean = np.exp(np.log(power).mean(axis=1, keepdims=True))
        return np.asarray(np.log1p(power / geometric_mean).mean(axis=0))


def squared(values: Complexes) -> Floats:
    """The squared magnitudes."""
    return np.square(values.real) + np.square(values.imag)


def unit_phases(values: Complexes) -> Complexes:
    """The phase transform (PHAT): magnitudes become 1."""
    return np.asarray(values / (np.abs(values) + TINY))


def apply_matrices(matrices: Complexes, vectors: Complexes) -> Complexes:
    """Each bin's matrix times its vector."""
    return np.asarray((matrices @ vectors[..., None])[..., 0])


def covariance(spectrum: Complexes, weights: Floats | Flags) -> Complexes:
    """The weighted mean of y y^H over frames; `weights` is (frames,) or (bins, frames)."""
    shares = (weights / (weights.sum(axis=-1, keepdims=True) + TINY)).astype(np.float32)
    weighted = spectrum * shares[..., None, :]
    np.conjugate(weighted, out=weighted)
    return np.asarray(spectrum @ weighted.swapaxes(1, 2), np.complex128)


def diagonally_loaded(matrices: Complexes, share: float) -> Complexes:
    """With a share of the mean diagonal added, which keeps duplicated and silent channels solvable."""
    level = np.trace(matrices, axis1=-2, axis2=-1).real / matrices.shape[-1]
    loading = share * level + TINY
    return np.asarray(matrices + loading[..., None, None] * np.eye(matrices.shape[-1]))


def principal_direction(speech: Complexes, noise: Complexes) -> Complexes:
    """The weights of highest output SNR: the top generalised eigenvector, scaled to unit output noise."""
    # scipy solves such problems one at a time. With the noise whitened it is an ordinary one, for all bins at once.
    whitening = np.linalg.inv(np.linalg.cholesky(noise))
    adjoint = whitening.conj().swapaxes(1, 2)
    _, eigenvectors = np.linalg.eigh(whitening @ speech @ adjoint)
    return apply_matrices(adjoint, eigenvectors[..., -1])


def mvdr_weights(steering: Complexes, noise: Complexes) -> Complexes:
    """w = N^-1 d / (d^H N^-1 d): the least noise, with unit response to the steering vector d."""
    return with_unit_response(np.linalg.solve(noise, steering[..., None])[..., 0], steering)


def with_unit_response(weights: Complexes, steering: Complexes) -> Complexes:
    response = np.sum(steering.conj() * weights, axis=1, keepdims=True)
    return np.asarray(weights / (response + TINY))


def past_frames(spectrum: Complexes, taps: int, delay: int) -> list[Complexes]:
    """The spectrum as it was `delay` frames earlier, one frame before that, and so on."""
    padded = np.pad(spectrum, ((0, 0), (0, 0), (delay + taps - 1, 0)))
    return [padded[..., tap : tap + spectrum.shape[2]] for tap in range(taps)]


def apply_weights(weights: Complexes, spectrum: Complexes) -> Complexes:
    """w^H y, shaped (bins, frames)."""
    rows = weights.conj().astype(np.complex64)[:, None]
    return np.asarray((rows @ spectrum)[:, 0])
