"""Kaldi's log filter banks in torch, for audio that is augmented during training."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from steps_py.algorithms.mel import mel_bank
from steps_py.algorithms.stft import next_power_of_two

_FULL_SCALE = 32768
_FLOOR = float(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class Fbank:
    """The fields are options of compute-fbank-feats."""

    sample_frequency: int = 16000
    frame_length: float = 25.0
    frame_shift: float = 10.0
    num_mel_bins: int = 40
    low_freq: float = 20.0
    high_freq: float = 0.0
    preemphasis_coefficient: float = 0.97
    window_type: str = "povey"

    @property
    def size(self) -> int:
        return int(self.sample_frequency * self.frame_length / 1000)

    @property
    def hop(self) -> int:
        return int(self.sample_frequency * self.frame_shift / 1000)

    def samples_for(self, frames: int) -> int:
        return (frames - 1) * self.hop + self.size

    @property
    def _fft_size(self) -> int:
        return next_power_of_two(self.size)

    @cached_property
    def _window(self) -> Tensor:
        hann = np.hanning(self.size)
        shapes = {
            "povey": hann**0.85,
            "hanning": hann,
            "sine": hann**0.5,
            "rectangular": np.ones(self.size),
            "hamming": np.hamming(self.size),
            "blackman": np.blackman(self.size),
        }
        # Kaldi's samples are on the 16-bit scale, and here that costs no multiplication of its own.
        return torch.tensor(_FULL_SCALE * shapes[self.window_type], dtype=torch.float32)

    def bank(self, warp: float = 0.0) -> Tensor:
        """Shaped (bins, bands). A warp of 0.1 raises formants by a tenth, and leaves the highest frequency in place."""
        top = self.sample_frequency / 2
        hz = np.linspace(0, top, self._fft_size // 2 + 1)
        high = self.high_freq if self.high_freq > 0 else top + self.high_freq
        warped_hz = hz * (1 + warp * (1 - (hz / top) ** 2))
        return torch.from_numpy(mel_bank(self.num_mel_bins, warped_hz, self.low_freq, high))

    def energies(self, samples: Tensor, bank: Tensor) -> Tensor:
        """Mel energies shaped (frames, bands) of samples shaped (time,), full scale being 1."""
        frames = samples.unfold(0, self.size, self.hop)
        padded = samples.new_zeros(len(frames), self._fft_size)
        emphasised = padded[:, : self.size]
        # Pre-emphasis is x[n] - k x[n - 1], the first sample being its own predecessor.
        emphasis = self.preemphasis_coefficient
        torch.sub(frames[:, 1:], frames[:, :-1], alpha=emphasis, out=emphasised[:, 1:])
        emphasised[:, 0] = frames[:, 0] * (1 - emphasis)
        # Kaldi takes the mean off first. Taking (1 - k) times as much off now is the same, and saves a copy.
        emphasised.sub_(frames.mean(1, keepdim=True), alpha=1 - emphasis)
        emphasised *= self._window
        spectrum = torch.fft.rfft(padded)
        powers: Tensor = spectrum.real.square() + spectrum.imag.square()
        return (powers @ bank).clamp_(min=_FLOOR)
