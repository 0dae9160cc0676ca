"""Finding failed microphones by how they disagree with the others."""

import numpy as np

from steps_py.algorithms.array.spatial import TINY, covariance, squared
from steps_py.algorithms.arrays import Floats

LARGEST_LEVEL_GAP_DB = 15
# A microphone is unrelated if its coherence is under this share of the usual one, and under the limit too.
COHERENCE_SHARE, COHERENCE_LIMIT = 0.35, 0.2
# Shares of a microphone's high-frequency energy in clicks, and of its time in gaps, that no other one has.
LARGEST_CLICK_SHARE, LARGEST_GAP_SHARE = 0.2, 0.05


def find_failures(samples: Floats, rate: int) -> dict[int, str]:
    """What is wrong with each failed channel. Some channel is always left, and it takes three to outvote one."""
    faults = dict.fromkeys(np.flatnonzero(samples.min(axis=1) == samples.max(axis=1)).tolist(), "dead")
    if len(faults) == len(samples):
        return {}
    for check in (_unrelated, _crackling, _off_level):
        left = [channel for channel in range(len(samples)) if channel not in faults]
        if len(left) < 2 or samples.shape[1] < rate // 8:
            break
        found = check(samples[left] if faults else samples, rate)
        if len(found) < len(left):
            faults |= {left[position]: fault for position, fault in found.items()}
    return dict(sorted(faults.items()))


def _frames(samples: Floats, size: int) -> Floats:
    return samples[:, : samples.shape[1] // size * size].reshape(len(samples), -1, size)


def _unrelated(samples: Floats, rate: int) -> dict[int, str]:
    size = 1 << round(np.log2(0.032 * rate))
    spectrum = np.fft.rfft(_frames(samples, size) * np.hanning(size).astype(np.float32))
    band = spectrum[..., 100 * size // rate + 1 : 2500 * size // rate].transpose(2, 0, 1)
    # Phases alone count, so that a few loud frames cannot make unrelated channels look alike.
    frames = band.shape[2]
    coherence = squared(covariance(np.ascontiguousarray(band / (np.abs(band) + TINY)), np.ones(frames))).mean(axis=0)
    np.fill_diagonal(coherence, 0)
    best = coherence.max(axis=1) - 1 / frames  # what chance would give
    usual = np.sort(best)[len(best) // 2]
    limit = min(COHERENCE_SHARE * usual, COHERENCE_LIMIT)
    return dict.fromkeys(np.flatnonzero(best < limit).tolist(), "unrelated") if usual > 1 / frames else {}


def _crackling(samples: Floats, rate: int) -> dict[int, str]:
    slopes = _frames(np.diff(samples), rate // 250)
    energy = np.einsum("cft,cft->cf", slopes, slopes)
    energy /= np.quantile(energy, 0.7, axis=1, keepdims=True) + 1e-6 * energy.mean(axis=1, keepdims=True) + TINY
    # Sound reaches the microphones at different times, so a frame is compared with its neighbours as well.
    around = np.stack([np.roll(energy, shift, axis=1) for shift in range(-2, 3)])
    highest, lowest = around.max(axis=0), around.min(axis=0)
    faults = {}
    for channel in range(len(samples)):
        ceiling, floor = (np.median(np.delete(bound, channel, axis=0), axis=0) for bound in (highest, lowest))
        if energy[channel, energy[channel] > 10 * ceiling].sum() > LARGEST_CLICK_SHARE * energy[channel].sum():
            faults[channel] = "crackling"
        elif np.mean(highest[channel] < 0.01 * floor) > LARGEST_GAP_SHARE:
            faults[channel] = "dropouts"
    return faults


def _off_level(samples: Floats, rate: int) -> dict[int, str]:
    levels = 10 * np.log10(samples.var(axis=1) + TINY)
    gaps = levels - np.median(levels)
    off = np.flatnonzero(np.abs(gaps) > LARGEST_LEVEL_GAP_DB).tolist()
    return {channel: "loud" if gaps[channel] > 0 else "quiet" for channel in off} if 2 * len(off) < len(samples) else {}
