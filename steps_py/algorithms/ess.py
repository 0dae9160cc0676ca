"""Extended spectral subtraction, which tracks the noise without a voice activity detector.

The recursion is that of CtuCopy. Each bin keeps a noise level N and a speech level S, and for a new level X:

    H = N / (N^a + S^a)^(1/a)      the noise's share of X; the output is (1 - H) X
    N = p N + (1 - p) H X          p is the smoothing, and a the exponent
    S = |X - N|
"""

import numpy as np

from steps_py.algorithms.arrays import Floats

START_FRAMES = 10


def ess_gains(levels: Floats, smoothing: float = 0.95, exponent: float = 2.0) -> Floats:
    """The share of each of `levels` (frames, bins), magnitudes or powers, that is kept as speech.

    The noise starts at the mean of the first frames rather than at a constant, so the result does not depend on the
    signal's scale. Frames of digital silence say nothing about the noise and are passed over.
    """
    gains = np.ones_like(levels)
    sounding = np.flatnonzero(levels.any(axis=1))
    if not len(sounding):
        return gains
    scaled = levels[sounding].astype(np.float64) / levels.max() + 1e-30
    noise = scaled[:START_FRAMES].mean(axis=0)
    speech = noise / 19  # the ratio of CtuCopy's starting values, 0.05 and 0.95
    for frame, level in zip(sounding, scaled, strict=True):
        noise_share = (1 + (speech / noise) ** exponent) ** (-1 / exponent)
        noise = smoothing * noise + (1 - smoothing) * noise_share * level
        speech = np.abs(level - noise)
        gains[frame] = 1 - noise_share
    return gains
