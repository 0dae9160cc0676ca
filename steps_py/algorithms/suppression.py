"""Spectral subtraction, the Wiener filter and log-MMSE, on power spectra shaped (frames, bins)."""

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.compiled import compiled

_LOWEST_PRIOR_SNR = 10**-2.5
_HIGHEST_POSTERIOR_SNR = 1000.0
# Gerkmann and Hendriks take speech, where it is present, to lie 15 dB above the noise.
_SNR_OF_SPEECH = 10**1.5
_PAUSE_THRESHOLD = 0.3


def first_noise(powers: Floats) -> Floats:
    """The quietest fifth of the frames, since an utterance need not start with a pause."""
    quietest = np.argsort(powers.sum(axis=1))[: len(powers) // 5 + 1]
    return np.asarray(powers[quietest].mean(axis=0))


@compiled()
def track_noise(powers: Floats, noise: Floats, smoothing: float, by_frame: bool) -> Floats:
    """Each bin learns as far as speech seems absent from it; or, `by_frame`, all do in what a detector calls pauses."""
    tracked = np.empty_like(powers)
    noise = noise.copy()
    mean_presence = np.zeros(len(noise))
    for frame in range(len(powers)):
        snrs = powers[frame] / noise
        if by_frame:
            # The mean log-likelihood ratio of a bin being louder than the noise.
            louder = np.maximum(snrs, 1)
            is_pause = np.mean(louder - 1 - np.log(louder)) < _PAUSE_THRESHOLD
            absence = np.full(len(noise), 1.0 if is_pause else 0.0)
        else:
            # With speech at the SNR s, the odds against its presence are (1 + s) exp(-snr s / (1 + s)).
            odds_against = (1 + _SNR_OF_SPEECH) * np.exp(-np.minimum(snrs, 50) / (1 + 1 / _SNR_OF_SPEECH))
            presence = 1 / (1 + odds_against)
            # A bin that always seems to be speech must still learn a little, or a noise that rose would never be found.
            mean_presence = 0.9 * mean_presence + 0.1 * presence
            absence = np.where(mean_presence > 0.99, np.maximum(1 - presence, 0.01), 1 - presence)
        noise += (1 - smoothing) * absence * (powers[frame] - noise)
        tracked[frame] = noise
    return tracked


def subtraction_gains(powers: Floats, noise: Floats, spectral_floor: float = 0.01) -> Floats:
    """Berouti's rule: the noisier a frame, the more is taken off."""
    snrs_db = 10 * np.log10(powers.sum(axis=1, keepdims=True) / noise.sum(axis=1, keepdims=True))
    oversubtraction = 4 - 0.15 * snrs_db.clip(-5, 20)
    kept = np.maximum(powers - oversubtraction * noise, spectral_floor * noise)
    return np.asarray(np.sqrt(np.minimum(kept / powers, 1)))


@compiled()
def exponential_integral(x: float) -> float:
    """E1, by Abramowitz and Stegun's 5.1.53 and 5.1.54, to 5 parts in 100,000. Compiled code cannot call scipy's."""
    if x > 1:
        return float(np.exp(-x) / x * (x * x + 2.334733 * x + 0.250621) / (x * x + 3.330657 * x + 1.681534))
    series = 0.99999193 + x * (-0.24991055 + x * (0.05519968 + x * (-0.00976004 + x * 0.00107857)))
    return float(x * series - 0.57721566 - np.log(x))


@compiled()
def decision_directed_gains(powers: Floats, noise: Floats, memory: float, log_mmse: bool) -> Floats:
    """With the prior SNR x and the posterior SNR g, the Wiener gain is W = x / (1 + x).

    The log-MMSE gain is W exp(E1(g W) / 2). `memory` is the weight of the last frame's result in the prior SNR.
    """
    gains = np.empty_like(powers)
    last_snrs = np.ones(powers.shape[1])
    for frame in range(len(powers)):
        for band in range(powers.shape[1]):
            posterior = min(powers[frame, band] / noise[frame, band], _HIGHEST_POSTERIOR_SNR)
            prior = memory * last_snrs[band] + (1 - memory) * max(posterior - 1, 0)
            prior = max(prior, _LOWEST_PRIOR_SNR)
            gain = prior / (1 + prior)
            argument = max(posterior * gain, 1e-10)  # E1 is infinite at 0, and as good as 0 from 15 on
            if log_mmse and argument < 15:
                gain = min(1.0, gain * np.exp(exponential_integral(argument) / 2))
            gains[frame, band] = gain
            last_snrs[band] = gain * gain * posterior
    return gains
