"""MVDR and GEV beamformers that are steered by speech masks, and need no geometry."""

import numpy as np

from steps_py.algorithms.array import spatial
from steps_py.algorithms.array.mixture import speech_mask
from steps_py.algorithms.array.settings import BeamformingOptions
from steps_py.algorithms.array.spatial import TINY, ArraySpectrum, covariance, loaded, squared
from steps_py.algorithms.arrays import Complexes, Floats

# The mixture's cost grows with the square of this; the beamformer itself uses all channels.
MOST_CHANNELS_FOR_MASKS = 8
LOADING = 1e-5
# With more weights than these allow, the refit would learn to cancel the speech.
MOST_WEIGHTS, FRAMES_FOR_EACH_WEIGHT, NOISE_FRAMES_FOR_EACH_WEIGHT = 42, 4, 2.5
# Where the speech is this far above the noise, the refit would distort more than it removes, so it is faded out.
CLEAN_SNR = 100


def mask_beamform(spectrum: ArraySpectrum, settings: BeamformingOptions) -> tuple[Complexes, int, Floats]:
    """The output (bins, frames), the channel whose phase it has, and the mask."""
    values, voting = spectrum.values, spectrum.speech_band
    spread = np.linspace(0, values.shape[1] - 1, MOST_CHANNELS_FOR_MASKS).round().astype(int)
    watched = values[:, spread] if values.shape[1] > len(spread) else values
    mask = speech_mask(watched, _first_guess(spectrum), spectrum.noise_only, voting, settings.iterations)
    noise = loaded(covariance(values, 1 - mask), LOADING)
    # Cubing leaves the steering to the bins that are surely speech.
    direction = spatial.principal_direction(covariance(values, mask * mask * mask), noise)
    steering = (noise @ direction[..., None])[..., 0]
    snrs = np.log(squared(steering[voting]) / noise[voting].diagonal(0, 1, 2).real + TINY).sum(axis=0)
    reference = int(snrs.argmax())
    # Blind analytic normalisation: speech keeps its mean level over the microphones, free of any one's notches.
    scale = np.sqrt(squared(steering).mean(axis=1)) * np.exp(-1j * np.angle(steering[:, reference]))
    output = spatial.apply_weights(direction * scale[:, None], values)
    if settings.method == "mask-mvdr":
        output = _refit(values, steering / (scale.conj()[:, None] + TINY), output, mask, settings.taps)
    gains = settings.gain_floor + (1 - settings.gain_floor) * _smoothed(_smoothed(mask).T).T
    return output * gains, reference, mask


def _first_guess(spectrum: ArraySpectrum) -> Floats:
    """The louder a frame is than the others, the likelier it is speech."""
    spoken = ~spectrum.noise_only
    ranks = spectrum.loudness()[spoken].argsort().argsort() / max(1, spoken.sum() - 1)
    guess = np.zeros(len(spoken))
    guess[spoken] = np.interp(ranks, [0.3, 0.8], [0.01, 0.99])
    return guess


def _refit(values: Complexes, steering: Complexes, output: Complexes, mask: Floats, taps: int) -> Complexes:
    """A distortionless filter over this frame and `taps` past ones, which also cancels echoes of speech and noise.

    It minimises the output's power, with each frame weighted by the inverse of the power in the first `output`.
    """
    _, channels, frames = values.shape
    noise_frames = frames * (1 - float(mask.mean()))
    affordable = min(MOST_WEIGHTS, frames / FRAMES_FOR_EACH_WEIGHT, noise_frames / NOISE_FRAMES_FOR_EACH_WEIGHT)
    taps = min(taps, int(affordable) // channels - 1)
    if taps < 0:
        return output
    power = _smoothed(squared(output))
    noise_power = np.sum(power * (1 - mask), axis=1, keepdims=True) / (np.sum(1 - mask, axis=1, keepdims=True) + TINY)
    stacked = np.concatenate([values, *spatial.past_frames(values, taps, delay=1)], axis=1)
    weighted = loaded(covariance(stacked, 1 / (power + noise_power + 1e-12)), LOADING)
    weights = spatial.mvdr_weights(np.pad(steering, ((0, 0), (0, taps * channels))), weighted)
    refitted = spatial.apply_weights(weights, stacked)
    return np.asarray(refitted + power / (power + CLEAN_SNR * noise_power + TINY) * (output - refitted))


def _smoothed(values: Floats) -> Floats:
    """Along the first axis."""
    padded = np.concatenate([values[:1], values, values[-1:]])
    return np.asarray((padded[:-2] + 2 * values + padded[2:]) / 4)
