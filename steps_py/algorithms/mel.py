"""Triangular filters on the Mel scale."""

import numpy as np

from steps_py.algorithms.arrays import Floats


def mel(hz: Floats | float) -> Floats:
    return np.asarray(1127 * np.log1p(np.asarray(hz) / 700))


def mel_bank(bands: int, hz: Floats, low: float, high: float) -> Floats:
    """Weights shaped (bins, bands) for bins at the frequencies `hz`."""
    edges = np.linspace(mel(low), mel(high), bands + 2)
    centres = edges[1:-1]
    spacing = edges[1] - edges[0]
    distance = np.abs(mel(hz)[:, None] - centres) / spacing
    return np.asarray(np.maximum(1 - distance, 0), np.float32)
