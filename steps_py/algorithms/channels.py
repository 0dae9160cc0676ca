"""Which channel of a recording has the speech. Silence, hiss and hum keep their level; speech rises and falls."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from steps_py.algorithms.arrays import Floats

# A frame of 0.1 s holds whole periods of mains hum, at 50 Hz and at 60 Hz.
_FRAMES_PER_SECOND = 10
_BAND_HZ = (200, 4000)
_FLOOR = 1e-11  # a power just under the rounding noise of 16-bit samples
# How far the loud frames stand above the quiet ones. Between these two, a channel may be noise or noisy speech.
_STEADY_DB = 3
_SPEECH_DB = 6
# A channel that is this far under another has only crosstalk or the sound of the room.
_FAINT_DB = 20
_LOUD_FRAMES = 10
_MOST_SECONDS = 200


@dataclass(frozen=True)
class ChannelChoice:
    channel: int
    is_clear: bool  # false if another channel may have speech of its own


def speech_channel(pieces: Iterable[Floats], rate: int) -> ChannelChoice:
    """The first channel that can have speech, judged on pieces of one recording, each shaped (channels, time)."""
    levels = np.concatenate([_frame_levels(piece, rate) for piece in pieces], axis=1)
    frames = levels.shape[1]
    if frames == 0:
        return ChannelChoice(0, is_clear=False)
    # The very loudest frames may be clicks.
    loud = np.sort(levels, axis=1)[:, -1 - min(frames // 10, _LOUD_FRAMES)]
    rise = loud - np.percentile(levels, 20, axis=1)
    candidates = np.flatnonzero(rise >= _STEADY_DB) if rise.max() >= _SPEECH_DB else np.arange(len(levels))
    audible = candidates[loud[candidates] > loud[candidates].max() - _FAINT_DB]
    chosen = int(audible[0])
    # Phones often save one microphone in both channels.
    all_alike = np.allclose(levels[candidates], levels[chosen], rtol=0, atol=0.01)
    return ChannelChoice(chosen, is_clear=all_alike)


def find_speech_channel(read: Callable[[int, int], Floats], length: int, rate: int) -> ChannelChoice:
    """For a recording that `read(first, last)` gives parts of. A long one is judged on seconds from all over it."""
    spacing = max(rate, length // _MOST_SECONDS)
    return speech_channel((read(first, min(first + rate, length)) for first in range(0, length, spacing)), rate)


def _frame_levels(samples: Floats, rate: int) -> Floats:
    """The power in the band of speech, in dB, shaped (channels, frames)."""
    size = rate // _FRAMES_PER_SECOND
    count = samples.shape[1] // size
    frames = samples[:, : count * size].reshape(len(samples), count, size)
    spectra = np.fft.rfft(frames * np.hanning(size).astype(np.float32))
    lowest, highest = (hertz // _FRAMES_PER_SECOND for hertz in _BAND_HZ)
    power = np.square(np.abs(spectra[..., lowest:highest]) / size).sum(axis=-1)
    levels: Floats = 10 * np.log10(power + _FLOOR)
    return levels
