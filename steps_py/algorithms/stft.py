"""Short-time Fourier transform with exact reconstruction. Spectra are (..., frames, bins)."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from steps_py.algorithms.arrays import Complexes, Floats
from steps_py.rounding import divide_up

WindowType = Literal["hamming", "hann", "sine"]

# An FFT is quick at a power of two times one of these. So few sizes also let its plans be used again.
_ODD_FACTORS = (1, 3, 5, 9, 15)


def next_power_of_two(number: int) -> int:
    """The smallest one that is not below the number."""
    return 1 << (number - 1).bit_length()


def fast_length(length: int) -> int:
    """The next size at which an FFT is quick."""
    return min(odd * next_power_of_two(divide_up(length, odd)) for odd in _ODD_FACTORS)


@dataclass(frozen=True)
class Stft:
    """Frame t is centred on sample t * hop, and the signal is mirrored at its ends."""

    size: int
    hop: int
    window_type: WindowType = "hann"

    @staticmethod
    def of_duration(rate: int, frame_ms: float, overlap: int, window_type: WindowType = "hann") -> "Stft":
        """Frames of about this length, `overlap` of them covering each sample, in a size at which an FFT is quick."""
        wanted_hop = rate * frame_ms / 1000 / overlap
        quick_hops = [odd << doublings for odd, doublings in product(_ODD_FACTORS, range(16))]
        hop = min(quick_hops, key=lambda size: abs(size - wanted_hop))
        return Stft(hop * overlap, hop, window_type)

    @cached_property
    def window(self) -> Floats:
        """Sampled halfway between the usual points, so that it is nowhere zero and synthesis can divide by it."""
        phase = np.pi * (np.arange(self.size) + 0.5) / self.size
        shapes = {"hamming": 0.54 - 0.46 * np.cos(2 * phase), "hann": np.sin(phase) ** 2, "sine": np.sin(phase)}
        return np.asarray(shapes[self.window_type], np.float32)

    def frame_count(self, length: int) -> int:
        return divide_up(length, self.hop) + 1

    def analyse(self, samples: Floats) -> Complexes:
        length = samples.shape[-1]
        padded_length = (self.frame_count(length) - 1) * self.hop + self.size
        before = self.size // 2
        after = padded_length - length - before
        other_axes = [(0, 0)] * (samples.ndim - 1)
        padded = np.pad(samples, [*other_axes, (before, after)], "reflect")
        frames = sliding_window_view(padded, self.size, axis=-1)[..., :: self.hop, :]
        return np.fft.rfft(frames * self.window)

    def synthesise(self, spectrum: Complexes, length: int) -> Floats:
        """Weighted overlap-add of a spectrum shaped (frames, bins)."""
        frames = np.fft.irfft(spectrum, self.size) * self.window
        signal = self._overlap_add(frames)
        weights = self._overlap_add(np.broadcast_to(self.window**2, frames.shape))
        kept = slice(self.size // 2, self.size // 2 + length)
        return signal[kept] / weights[kept]

    def _overlap_add(self, frames: Floats) -> Floats:
        """Frames are cut into parts of one hop, so that the loop is over those few and not over time."""
        parts = divide_up(self.size, self.hop)
        total = np.zeros((len(frames) + parts - 1, self.hop), frames.dtype)
        for part in range(parts):
            piece = frames[:, part * self.hop : (part + 1) * self.hop]
            total[part : part + len(frames), : piece.shape[1]] += piece
        return total.ravel()
