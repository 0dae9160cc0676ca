"""Single-channel denoising by a gain on each STFT bin."""

from typing import Literal

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.ess import ess_gains
from steps_py.algorithms.stft import Stft

HOP_SECONDS = 0.016

Method = Literal["ess", "ss", "wiener", "logmmse"]


def denoise(
    samples: Floats,
    rate: int,
    method: Method = "ess",
    domain: Literal["magnitude", "power"] = "magnitude",
    exponent: float = 2.0,
    smoothing: float = 0.95,
    gain_floor: float = 0.0,
    tracker: Literal["presence", "vad"] = "presence",
    memory: float = 0.95,
) -> Floats:
    """Denoise samples shaped (time,), keeping their length and phase. The options are those of the command."""
    stft = Stft.of_duration(rate, frame_ms=2 * HOP_SECONDS * 1000, overlap=2, window_type="hamming")
    spectrum = stft.analyse(samples)
    # The hop differs a little from rate to rate, and the time constant should not.
    per_frame = smoothing ** (stft.hop / rate / HOP_SECONDS)
    if method == "ess":
        order = 2 if domain == "power" else 1
        gains = ess_gains(np.abs(spectrum) ** order, per_frame, exponent) ** (1 / order)
    else:
        gains = _suppression_gains(np.abs(spectrum), method, per_frame, tracker == "vad", memory)
    return stft.synthesise(spectrum * np.maximum(gains, gain_floor), len(samples))


def _suppression_gains(magnitudes: Floats, method: Method, smoothing: float, with_vad: bool, memory: float) -> Floats:
    """Frames of digital silence say nothing about the noise and are passed over."""
    from steps_py.algorithms import suppression  # numba is slow to import, and ESS does without it

    gains = np.ones_like(magnitudes)
    sounding = magnitudes.any(axis=1)
    if not sounding.any():
        return gains
    powers = np.square(magnitudes[sounding] / magnitudes.max(), dtype=np.float64) + 1e-20
    noise = suppression.track_noise(powers, suppression.first_noise(powers), smoothing, with_vad)
    if method == "ss":
        gains[sounding] = suppression.subtraction_gains(powers, noise)
    else:
        gains[sounding] = suppression.decision_directed_gains(powers, noise, memory, method == "logmmse")
    return gains
