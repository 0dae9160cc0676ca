"""The three input spaces, all on the frames of one STFT."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.mel import mel_bank
from steps_py.algorithms.stft import Stft, fast_length

Space = Literal["mel", "dft", "ms"]

BANDS = 40
MODULATION_BINS = 5
# Envelopes are sampled at 500 Hz, so that 32 samples are 64 ms.
_ENVELOPE_SAMPLES_PER_FRAME = 5
_ENVELOPE_WINDOW = 32
_ENVELOPE_CUTOFF_HZ = 30
# Glasberg and Moore's auditory bandwidth at the frequency f is 24.7 + 0.108 f.
_NARROWEST_HZ = 24.7
_WIDTH_PER_HZ = 0.108


def exemplar_stft(rate: int) -> Stft:
    return Stft(size=2 * round(0.016 * rate), hop=round(0.01 * rate))


def input_frames(space: Space, samples: Floats, magnitudes: Floats, rate: int) -> Floats:
    """Non-negative features shaped (frames, bands), given the samples' own STFT magnitudes."""
    if space == "dft":
        return magnitudes
    if space == "mel":
        hz = np.linspace(0, rate / 2, magnitudes.shape[1])
        return magnitudes @ mel_bank(BANDS, hz, 20, rate / 2)
    return modulation_spectrogram(samples, rate, len(magnitudes))


def modulation_spectrogram(samples: Floats, rate: int, frames: int) -> Floats:
    """The lowest bins of the short-time spectrum of each gammatone channel's envelope. No filter has a delay."""
    padded_frames = fast_length(frames + 16)
    size = padded_frames * exemplar_stft(rate).hop
    envelope_size = padded_frames * _ENVELOPE_SAMPLES_PER_FRAME
    spectrum = np.fft.rfft(samples, size)
    hz = np.fft.rfftfreq(size, 1 / rate).astype(np.float32)
    envelope_hz = hz[: envelope_size // 2 + 1]
    low_pass = (1 + (envelope_hz / _ENVELOPE_CUTOFF_HZ) ** 4) ** -0.5
    envelopes = []
    for gammatone in _gammatones(hz, rate):
        rectified = np.maximum(np.fft.irfft(spectrum * gammatone, size), 0)
        # Keeping only the lowest bins also lowers the rate.
        smoothed = np.fft.rfft(rectified)[: len(low_pass)] * low_pass
        envelopes.append(np.fft.irfft(smoothed, envelope_size))
    modulations = Stft(_ENVELOPE_WINDOW, _ENVELOPE_SAMPLES_PER_FRAME).analyse(np.array(envelopes))
    magnitudes = np.abs(modulations[:, :frames, :MODULATION_BINS])
    return magnitudes.swapaxes(0, 1).reshape(frames, -1)


def _gammatones(hz: Floats, rate: int) -> Iterator[Floats]:
    """The gains of filters of the fourth order, from 80 Hz to nearly half the rate, evenly spaced in bandwidths."""
    narrowest = _NARROWEST_HZ + _WIDTH_PER_HZ * 80
    widest = _NARROWEST_HZ + _WIDTH_PER_HZ * 0.47 * rate
    for width in np.geomspace(narrowest, widest, BANDS).tolist():
        centre = (width - _NARROWEST_HZ) / _WIDTH_PER_HZ
        detuning = (hz - centre) / (1.019 * width)
        yield 1 / np.square(1 + np.square(detuning))


def windows(frames: Floats, length: int) -> Floats:
    """A view shaped (windows, length * bands) of each run of `length` frames."""
    bands = frames.shape[1]
    return sliding_window_view(np.ascontiguousarray(frames).ravel(), length * bands)[::bands]
