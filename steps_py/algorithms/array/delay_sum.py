"""Blind weighted delay-and-sum: delays by GCC-PHAT and Viterbi, weights by SNR."""

import math

import numpy as np

from steps_py.algorithms.array.spatial import TINY, ArraySpectrum, covariance, squared, unit_phases
from steps_py.algorithms.arrays import Complexes, Flags, Floats, Integers
from steps_py.algorithms.stft import next_power_of_two

SEGMENT_SECONDS = 0.25
LAG_STEP_SECONDS = 1 / 64000
HIGHEST_HZ = 6000
# In units of the correlation peak of a typical speech segment, for each ms that a delay moves.
MOVE_COST = 30.0
# Beyond this, a jump costs no more: it is another talker.
LARGEST_MOVE_COST = 4.0


def delay_and_sum(spectrum: ArraySpectrum, rate: int, max_delay: float) -> tuple[Complexes, int, Floats, Floats]:
    """The output (bins, frames), the reference channel, delays in s (channels, segments), and channel weights."""
    band = spectrum.values[: np.searchsorted(spectrum.hz, HIGHEST_HZ)]
    phases = unit_phases(band)
    powers = squared(band)
    noise = powers[..., spectrum.noise_frames()].mean(axis=2) + TINY
    importance = _importance(powers, noise, spectrum.noise_only)
    # The reference is the channel that agrees best with the others.
    coherences = np.abs(covariance(phases, importance)).mean(axis=0)
    reference = int(coherences.sum(axis=1).argmax())

    segment_frames = max(1, round(SEGMENT_SECONDS * rate / spectrum.stft.hop))
    frames = band.shape[2]
    cross_spectra = phases * (phases[:, reference].conj() * importance)[:, None]
    by_segment = np.add.reduceat(cross_spectra, range(0, frames, segment_frames), axis=2)
    delays = _delays(by_segment, reference, spectrum.hz[1], max_delay)
    weights = _channel_weights(powers, noise, importance)

    corrections = np.exp((2j * np.pi * spectrum.hz[:, None, None] * delays).astype(np.complex64))
    corrections *= weights[:, None]
    by_frame = np.repeat(corrections, segment_frames, axis=2)[..., :frames]
    return (spectrum.values * by_frame).sum(axis=1), reference, delays, weights


def _importance(powers: Floats, noise: Floats, noise_only: Flags) -> Floats:
    """Bins count by how far they rise above the noise, so that the delays are the talker's and not a noise source's."""
    noise_shares = 1.5 * noise.mean(axis=1, keepdims=True) / (powers.mean(axis=1) + TINY)
    importance = np.square(np.maximum(1 - noise_shares, 0)) + 1e-3
    importance[:, noise_only] = 0
    return np.asarray(importance)


def _delays(cross_spectra: Complexes, reference: int, bin_hz: float, max_delay: float) -> Floats:
    """In seconds, shaped (channels, segments), from cross-spectra shaped (bins, channels, segments)."""
    # A longer inverse FFT interpolates the correlation between the samples.
    size = next_power_of_two(math.ceil(1 / (bin_hz * LAG_STEP_SECONDS)))
    lag_seconds = 1 / (size * bin_hz)
    largest_lag = int(max_delay / lag_seconds)
    lags = np.arange(-largest_lag, largest_lag + 1)
    correlations = np.fft.irfft(cross_spectra.transpose(2, 1, 0), size)[..., lags]
    peaks = np.delete(correlations, reference, axis=1).max(axis=2).mean(axis=1)
    typical_peak = np.quantile(peaks, 0.75) + TINY
    path = _steadiest_path(correlations / typical_peak, MOVE_COST * 1000 * lag_seconds)
    return np.asarray(lags[path].T * lag_seconds)


def _channel_weights(powers: Floats, noise: Floats, importance: Floats) -> Floats:
    """By SNR, since a microphone that faces away from the talker has the noise but little of the speech."""
    weighted_powers = (powers @ importance[..., None])[..., 0]
    over_noise = (weighted_powers / noise).sum(axis=0) / importance.sum()
    snrs = np.maximum(over_noise - 1, 1e-3)
    return np.asarray(snrs / snrs.sum())


def _steadiest_path(scores: Floats, cost_of_step: float) -> Integers:
    """Viterbi through scores shaped (segments, channels, lags), for all channels at once."""
    # A move costs in proportion to its length, so a running maximum from each side finds every lag's best predecessor.
    ramp = cost_of_step * np.arange(scores.shape[2])
    totals = [scores[0]]
    for score in scores[1:]:
        last = totals[-1]
        from_below = np.maximum.accumulate(last + ramp, axis=1) - ramp
        from_above = np.flip(np.maximum.accumulate(np.flip(last - ramp, axis=1), axis=1), axis=1) + ramp
        by_jump = last.max(axis=1, keepdims=True) - LARGEST_MOVE_COST
        totals.append(score + np.maximum(np.maximum(from_below, from_above), by_jump))

    tie_break = 1e-6 * np.abs(ramp - ramp.mean())  # without evidence, no delay
    path = [(totals[-1] - tie_break).argmax(axis=1)]
    for total in reversed(totals[:-1]):
        move_costs = np.minimum(np.abs(ramp - ramp[path[-1], None]), LARGEST_MOVE_COST)
        path.append((total - move_costs).argmax(axis=1))
    return np.array(path[::-1])
