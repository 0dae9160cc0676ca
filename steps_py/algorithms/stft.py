"""Short-time Fourier transform with exact reconstruction. Spectra are (..., frames, bins)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from steps_py.algorithms.arrays import Complexes, Floats


@dataclass(frozen=True)
class Stft:
    """Frame t is centred on sample t * hop, and the signal is mirrored at its ends."""

    size: int
    hop: int
    window_type: Literal["hamming", "hann", "sine"] = "hann"

    @staticmethod
    def of_duration(
        rate: int, frame_ms: float, overlap: int, window_type: Literal["hamming", "hann", "sine"] = "hann"
    ) -> "Stft":
        """Frames of about this length, `overlap` of them covering each sample, in a size that the FFT likes."""
        wanted = rate * frame_ms / 1000 / overlap
        hop = min((odd << shift for odd in (1, 3, 5, 9, 15) for shift in range(16)), key=lambda n: abs(n - wanted))
        return Stft(hop * overlap, hop, window_type)

    @cached_property
    def window(self) -> Floats:
        phase = np.pi * (np.arange(self.size) + 0.5) / self.size
        shapes = {"hamming": 0.54 - 0.46 * np.cos(2 * phase), "hann": np.sin(phase) ** 2, "sine": np.sin(phase)}
        return np.asarray(shapes[self.window_type], np.float32)

    def frame_count(self, length: int) -> int:
        return -(-length // self.hop) + 1

    def analyse(self, samples: Floats) -> Complexes:
        length = samples.shape[-1]
        padded_length = (self.frame_count(length) - 1) * self.hop + self.size
        padding = [(0, 0)] * (samples.ndim - 1) + [(self.size // 2, padded_length - length - self.size // 2)]
        frames = sliding_window_view(np.pad(samples, padding, "reflect"), self.size, axis=-1)[..., :: self.hop, :]
        return np.fft.rfft(frames * self.window)

    def synthesise(self, spectrum: Complexes, length: int) -> Floats:
        """Weighted overlap-add of a spectrum shaped (frames, bins)."""
        frames = np.fft.irfft(spectrum, self.size) * self.window
        kept = slice(self.size // 2, self.size // 2 + length)
        return self._overlap_add(frames)[kept] / self._overlap_add(np.broadcast_to(self.window**2, frames.shape))[kept]

    def _overlap_add(self, frames: Floats) -> Floats:
        parts = -(-self.size // self.hop)
        total = np.zeros((len(frames) + parts - 1, self.hop), frames.dtype)
        for part in range(parts):
            piece = frames[:, part * self.hop : (part + 1) * self.hop]
            total[part : part + len(frames), : piece.shape[1]] += piece
        return total.ravel()
