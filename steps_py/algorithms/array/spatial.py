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
        outside = (centres + stft.size // 2 <= excerpt.start) | (centres - stft.size // 2 >= excerpt.end)
        noise_only = outside & excerpt.context_is_noise
        return ArraySpectrum(values, np.fft.rfftfreq(stft.size, 1 / excerpt.rate), noise_only, stft, length)

    @property
    def speech_band(self) -> Flags:
        return (self.hz > 100) & (self.hz < 4000)

    def synthesise(self, output: Complexes) -> Floats:
        """From (bins, frames)."""
        return self.stft.synthesise(output.T, self.length)

    def noise_frames(self) -> Flags:
        """The context if there is enough of it, else the quietest frames that are not digital silence."""
        loudness = self.loudness()
        sounding: Flags = self.values[len(self.hz) // 8].any(axis=0)
        known: Flags = self.noise_only & sounding
        if known.sum() >= _FEWEST_NOISE_FRAMES:
            return known
        quiet = loudness <= np.quantile(loudness[sounding] if sounding.any() else loudness, _QUIET_SHARE)
        return np.asarray(quiet & sounding if sounding.any() else quiet)

    def loudness(self) -> Floats:
        """Each frame's level over its bins' usual ones, in the band where speech is strong."""
        power = squared(self.values[self.speech_band]).sum(axis=1) + TINY
        return np.asarray(np.log1p(power / np.exp(np.log(power).mean(axis=1, keepdims=True))).mean(axis=0))


def squared(values: Complexes) -> Floats:
    return np.square(values.real) + np.square(values.imag)


def covariance(spectrum: Complexes, weights: Floats | Flags) -> Complexes:
    """The weighted mean of y y^H over frames; `weights` is (frames,) or (bins, frames)."""
    shares = (weights / (weights.sum(axis=-1, keepdims=True) + TINY)).astype(np.float32)
    weighted = spectrum * shares[..., None, :]
    np.conjugate(weighted, out=weighted)
    return np.asarray(spectrum @ weighted.swapaxes(1, 2), np.complex128)


def loaded(matrices: Complexes, share: float) -> Complexes:
    """With a share of the mean diagonal added, which keeps duplicated and silent channels solvable."""
    level = np.trace(matrices, axis1=-2, axis2=-1).real / matrices.shape[-1]
    return np.asarray(matrices + (share * level + TINY)[..., None, None] * np.eye(matrices.shape[-1]))


def principal_direction(speech: Complexes, noise: Complexes) -> Complexes:
    """The weights of highest output SNR: the top generalised eigenvector, scaled to unit output noise."""
    whitening = np.linalg.inv(np.linalg.cholesky(noise))
    back = whitening.conj().swapaxes(1, 2)
    return np.asarray((back @ np.linalg.eigh(whitening @ speech @ back)[1][..., -1:])[..., 0])


def mvdr_weights(steering: Complexes, noise: Complexes) -> Complexes:
    """Least noise, with unit response to the steering vector."""
    numerator = np.linalg.solve(noise, steering[..., None])[..., 0]
    return np.asarray(numerator / (np.sum(steering.conj() * numerator, axis=1, keepdims=True) + TINY))


def past_frames(spectrum: Complexes, taps: int, delay: int) -> list[Complexes]:
    """The spectrum as it was `delay` frames earlier, one frame before that, and so on."""
    padded = np.pad(spectrum, ((0, 0), (0, 0), (delay + taps - 1, 0)))
    return [padded[..., tap : tap + spectrum.shape[2]] for tap in range(taps)]


def apply_weights(weights: Complexes, spectrum: Complexes) -> Complexes:
    return np.asarray((weights.conj().astype(np.complex64)[:, None] @ spectrum)[:, 0])
