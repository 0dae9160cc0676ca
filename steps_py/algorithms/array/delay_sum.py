"""Blind weighted delay-and-sum: delays by GCC-PHAT and Viterbi, weights by SNR."""

import numpy as np

from steps_py.algorithms.array.spatial import TINY, ArraySpectrum, covariance, squared
from steps_py.algorithms.arrays import Complexes, Floats, Integers

SEGMENT_SECONDS = 0.25
LAG_STEP_SECONDS = 1 / 64000
HIGHEST_HZ = 6000
# In units of the correlation peak of a typical speech segment, for each ms that a delay moves.
MOVE_COST = 30.0
# Beyond this, a jump costs no more: it is another talker.
LARGEST_MOVE_COST = 4.0


def delay_and_sum(spectrum: ArraySpectrum, rate: int, max_delay: float) -> tuple[Complexes, int, Floats, Floats]:
    """The output (bins, frames), the reference channel, delays in s (channels, segments), and channel weights."""
    values, hz = spectrum.values, spectrum.hz
    band = np.searchsorted(hz, HIGHEST_HZ)
    phases = values[:band] / (np.abs(values[:band]) + TINY)
    # Bins count by how far they rise above the noise, so that the delays are the talker's and not a noise source's.
    powers = squared(values[:band])
    power, noise = powers.mean(axis=1), powers[..., spectrum.noise_frames()].mean(axis=2) + TINY
    excess = np.square(np.maximum(1 - 1.5 * noise.mean(axis=1, keepdims=True) / (power + TINY), 0))
    excess = (excess + 1e-3) * ~spectrum.noise_only
    agreement = np.abs(covariance(phases, excess)).mean(axis=0).sum(axis=1) - 1
    reference = int(agreement.argmax())

    per_segment = max(1, round(SEGMENT_SECONDS * rate / spectrum.stft.hop))
    cross = np.add.reduceat(
        phases * (phases[:, reference].conj() * excess)[:, None], range(0, len(power[0]), per_segment), axis=2
    )
    size = 1 << int(np.ceil(np.log2(1 / (hz[1] * LAG_STEP_SECONDS))))
    step = 1 / (size * hz[1])
    lags = np.arange(-int(max_delay / step), int(max_delay / step) + 1)
    correlations = np.fft.irfft(cross.transpose(2, 1, 0), size)[..., lags]
    scale = np.quantile(np.delete(correlations, reference, axis=1).max(axis=2).mean(axis=1), 0.75) + TINY
    delays = lags[_steadiest_path(correlations / scale, MOVE_COST * 1000 * step)].T * step

    # A microphone that faces away from the talker has the noise but little of the speech.
    snrs = np.maximum(((powers @ excess[..., None])[..., 0] / noise).sum(axis=0) / excess.sum() - 1, 1e-3)
    weights = snrs / snrs.sum()
    turns = np.exp((2j * np.pi * hz[:, None, None] * delays).astype(np.complex64))
    turns *= weights[:, None]
    output = (values * np.repeat(turns, per_segment, axis=2)[..., : values.shape[2]]).sum(axis=1)
    return output, reference, delays, weights


def _steadiest_path(scores: Floats, cost_of_step: float) -> Integers:
    """Viterbi through scores shaped (segments, channels, lags), for all channels at once."""
    ramp = cost_of_step * np.arange(scores.shape[2])
    totals = [scores[0]]
    for score in scores[1:]:
        from_below = np.maximum.accumulate(totals[-1] + ramp, axis=1) - ramp
        from_above = np.maximum.accumulate((totals[-1] - ramp)[:, ::-1], axis=1)[:, ::-1] + ramp
        jumped = totals[-1].max(axis=1, keepdims=True) - LARGEST_MOVE_COST
        totals.append(score + np.maximum(np.maximum(from_below, from_above), jumped))
    path = [(totals[-1] - 1e-6 * np.abs(ramp - ramp.mean())).argmax(axis=1)]  # without evidence, no delay
    for total in totals[-2::-1]:
        path.append((total - np.minimum(np.abs(ramp - ramp[path[-1], None]), LARGEST_MOVE_COST)).argmax(axis=1))
    return np.array(path[::-1])
