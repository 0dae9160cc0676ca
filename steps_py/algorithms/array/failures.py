"""Finding failed microphones by how they disagree with the others."""

import numpy as np

from steps_py.algorithms.array.spatial import TINY, covariance, squared, unit_phases
from steps_py.algorithms.arrays import Floats

LARGEST_LEVEL_GAP_DB = 15
# A microphone is unrelated if its coherence is under this share of the usual one, and under the limit too.
COHERENCE_SHARE = 0.35
COHERENCE_LIMIT = 0.2
# Shares of a microphone's high-frequency energy in clicks, and of its time in gaps, that no other one has.
LARGEST_CLICK_SHARE = 0.2
LARGEST_GAP_SHARE = 0.05


def find_failures(samples: Floats, rate: int) -> dict[int, str]:
    """What is wrong with each failed channel. Some channel is always left, and it takes three to outvote one."""
    is_constant = samples.min(axis=1) == samples.max(axis=1)
    faults = dict.fromkeys(np.flatnonzero(is_constant).tolist(), "dead")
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
    """Shaped (channels, frames, size), without overlap."""
    count = samples.shape[1] // size
    return samples[:, : count * size].reshape(len(samples), count, size)


def _unrelated(samples: Floats, rate: int) -> dict[int, str]:
    """Channels that have little in common with any other between 100 and 2500 Hz."""
    size = 2 ** round(np.log2(0.032 * rate))
    spectrum = np.fft.rfft(_frames(samples, size) * np.hanning(size).astype(np.float32))
    band = spectrum[..., 100 * size // rate + 1 : 2500 * size // rate].transpose(2, 0, 1)
    frames = band.shape[2]
    # Phases alone count, so that a few loud frames cannot make unrelated channels look alike.
    phases = np.ascontiguousarray(unit_phases(band))
    coherence = squared(covariance(phases, np.ones(frames))).mean(axis=0)
    np.fill_diagonal(coherence, 0)
    by_chance = 1 / frames
    best = coherence.max(axis=1) - by_chance
    usual = np.sort(best)[len(best) // 2]
    if usual <= by_chance:  # then no channel is related to any other, and none stands out
        return {}
    limit = min(COHERENCE_SHARE * usual, COHERENCE_LIMIT)
    return dict.fromkeys(np.flatnonzero(best < limit).tolist(), "unrelated")


def _crackling(samples: Floats, rate: int) -> dict[int, str]:
    """Channels that are often far louder or far quieter than the others, in frames of 4 ms."""
    slopes = _frames(np.diff(samples), rate // 250)  # differences stress the high frequencies, where clicks are
    energy = np.einsum("cft,cft->cf", slopes, slopes)
    usual = np.quantile(energy, 0.7, axis=1, keepdims=True)
    energy /= usual + 1e-6 * energy.mean(axis=1, keepdims=True) + TINY
    # Sound reaches the microphones at different times, so a frame is compared with its neighbours as well.
    around = np.stack([np.roll(energy, shift, axis=1) for shift in range(-2, 3)])
    highest = around.max(axis=0)
    lowest = around.min(axis=0)
    faults = {}
    for channel in range(len(samples)):
        others_ceiling = np.median(np.delete(highest, channel, axis=0), axis=0)
        others_floor = np.median(np.delete(lowest, channel, axis=0), axis=0)
        is_click = energy[channel] > 10 * others_ceiling
        is_gap = highest[channel] < 0.01 * others_floor
        if energy[channel, is_click].sum() > LARGEST_CLICK_SHARE * energy[channel].sum():
            faults[channel] = "crackling"
        elif is_gap.mean() > LARGEST_GAP_SHARE:
            faults[channel] = "dropouts"
    return faults


def _off_level(samples: Floats, rate: int) -> dict[int, str]:
    levels = 10 * np.log10(samples.var(axis=1) + TINY)
    gaps = levels - np.median(levels)
    off = np.flatnonzero(np.abs(gaps) > LARGEST_LEVEL_GAP_DB).tolist()
    if 2 * len(off) >= len(samples):  # no majority says which level is right
        return {}
    return {channel: "loud" if gaps[channel] > 0 else "quiet" for channel in off}
