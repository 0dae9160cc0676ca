"""Single-channel denoising by a gain on each STFT bin."""

from typing import Literal

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.ess import ess_gains
from steps_py.algorithms.stft import Stft

HOP_SECONDS = 0.016


def denoise(
    samples: Floats,
    rate: int,
    method: Literal["ess"],
    domain: Literal["magnitude", "power"],
    exponent: float,
    smoothing: float,
    gain_floor: float,
) -> Floats:
    """Denoise samples shaped (time,), keeping their length and phase."""
    stft = Stft.of_duration(rate, 2000 * HOP_SECONDS, 2, "hamming")
    spectrum = stft.analyse(samples)
    order = 2 if domain == "power" else 1
    per_frame = smoothing ** (stft.hop / rate / HOP_SECONDS)
    gains = ess_gains(np.abs(spectrum) ** order, per_frame, exponent) ** (1 / order)
    return stft.synthesise(spectrum * np.maximum(gains, gain_floor), len(samples))
