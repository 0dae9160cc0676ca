"""MVDR and GEV beamformers that are steered by speech masks, and need no geometry."""

import numpy as np

from steps_py.algorithms.array import spatial
from steps_py.algorithms.array.mixture import speech_mask
from steps_py.algorithms.array.settings import BeamformingOptions
from steps_py.algorithms.array.spatial import TINY, ArraySpectrum, covariance, diagonally_loaded, squared
from steps_py.algorithms.arrays import Complexes, Floats

# The mixture's cost grows with the square of this; the beamformer itself uses all channels.
MOST_CHANNELS_FOR_MASKS = 8
LOADING = 1e-5
# With more weights than these allow, the refit would learn to cancel the speech.
MOST_WEIGHTS = 42
FRAMES_FOR_EACH_WEIGHT = 4
NOISE_FRAMES_FOR_EACH_WEIGHT = 2.5
# Where the speech is this far above the noise, the refit would distort more than it removes, so it is faded out.
CLEAN_SNR = 100


def mask_beamform(spectrum: ArraySpectrum, settings: BeamformingOptions) -> tuple[Complexes, int, Floats]:
    """The output (bins, frames), the channel whose phase it has, and the mask."""
    values = spectrum.values
    mask = _mask(spectrum, settings.iterations)
    noise = diagonally_loaded(covariance(values, 1 - mask), LOADING)
    speech = covariance(values, mask * mask * mask)  # cubing leaves the steering to the bins that are surely speech
    direction = spatial.principal_direction(speech, noise)
    # The best weights are N^-1 d up to a factor, so N times them is the steering vector d.
    steering = spatial.apply_matrices(noise, direction)
    reference = _clearest_channel(steering[spectrum.speech_band], noise[spectrum.speech_band])

    # Blind analytic normalisation: speech keeps its mean level over the microphones, free of any one's notches.
    level = np.sqrt(squared(steering).mean(axis=1))
    scale = level * np.exp(-1j * np.angle(steering[:, reference]))
    output = spatial.apply_weights(direction * scale[:, None], values)
    if settings.method == "mask-mvdr":
        scaled_steering = steering / (scale.conj()[:, None] + TINY)
        output = _refit(values, scaled_steering, output, mask, settings.taps)

    over_bins = _smoothed(mask)
    over_bins_and_frames = _smoothed(over_bins.T).T
    gains = settings.gain_floor + (1 - settings.gain_floor) * over_bins_and_frames
    return output * gains, reference, mask


def _mask(spectrum: ArraySpectrum, iterations: int) -> Floats:
    values = spectrum.values
    if values.shape[1] > MOST_CHANNELS_FOR_MASKS:
        evenly_spread = np.linspace(0, values.shape[1] - 1, MOST_CHANNELS_FOR_MASKS).round().astype(int)
        values = values[:, evenly_spread]
    return speech_mask(values, _first_guess(spectrum), spectrum.noise_only, spectrum.speech_band, iterations)


def _clearest_channel(steering: Complexes, noise: Complexes) -> int:
    snrs = squared(steering) / noise.diagonal(axis1=1, axis2=2).real
    return int(np.log(snrs + TINY).sum(axis=0).argmax())


def _first_guess(spectrum: ArraySpectrum) -> Floats:
    """The louder a frame is than the others, the likelier it is speech."""
    spoken = ~spectrum.noise_only
    ranks = spectrum.loudness()[spoken].argsort().argsort()
    quantiles = ranks / max(1, len(ranks) - 1)
    guess = np.zeros(len(spoken))
    guess[spoken] = np.interp(quantiles, [0.3, 0.8], [0.01, 0.99])
    return guess


def _refit(values: Complexes, steering: Complexes, output: Complexes, mask: Floats, taps: int) -> Complexes:
    """A distortionless filter over this frame and `taps` past ones, which also cancels echoes of speech and noise.

    It minimises the output's power, with each frame weighted by the inverse of the power in the first `output`.
    That is the weighted power minimisation distortionless response (WPD) beamformer.
    """
    _, channels, frames = values.shape
    noise_frames = frames * (1 - float(mask.mean()))
    affordable = min(MOST_WEIGHTS, frames / FRAMES_FOR_EACH_WEIGHT, noise_frames / NOISE_FRAMES_FOR_EACH_WEIGHT)
    taps = min(taps, int(affordable) // channels - 1)
    if taps < 0:
        return output
    power = _smoothed(squared(output))
    noise_mask = 1 - mask
    noise_power = (power * noise_mask).sum(axis=1, keepdims=True) / (noise_mask.sum(axis=1, keepdims=True) + TINY)
    stacked = np.concatenate([values, *spatial.past_frames(values, taps, delay=1)], axis=1)
    stacked_steering = np.pad(steering, ((0, 0), (0, taps * channels)))  # the wanted speech is in this frame alone
    weighted_covariance = covariance(stacked, 1 / (power + noise_power + 1e-12))
    weights = spatial.mvdr_weights(stacked_steering, diagonally_loaded(weighted_covariance, LOADING))
    refitted = spatial.apply_weights(weights, stacked)
    cleanness = power / (power + CLEAN_SNR * noise_power + TINY)
    return np.asarray(refitted + cleanness * (output - refitted))


def _smoothed(values: Floats) -> Floats:
    """Along the first axis."""
    padded = np.concatenate([values[:1], values, values[-1:]])
    return np.asarray((padded[:-2] + 2 * values + padded[2:]) / 4)
