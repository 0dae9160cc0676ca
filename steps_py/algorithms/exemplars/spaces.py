"""The three input spaces, all on the frames of one STFT."""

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
_ENVELOPE_SAMPLES_PER_FRAME, _ENVELOPE_WINDOW, _ENVELOPE_CUTOFF_HZ = 5, 32, 30


def exemplar_stft(rate: int) -> Stft:
    return Stft(2 * round(0.016 * rate), round(0.01 * rate))


def input_frames(space: Space, samples: Floats, magnitudes: Floats, rate: int) -> Floats:
    """Non-negative features shaped (frames, bands), given the samples' own STFT magnitudes."""
    if space == "dft":
        return magnitudes
    if space == "mel":
        return magnitudes @ mel_bank(BANDS, np.linspace(0, rate / 2, magnitudes.shape[1]), 20, rate / 2)
    return modulation_spectrogram(samples, rate, len(magnitudes))


def modulation_spectrogram(samples: Floats, rate: int, frames: int) -> Floats:
    """The lowest bins of the short-time spectrum of each gammatone channel's envelope. No filter has a delay."""
    hop, padded_frames = exemplar_stft(rate).hop, fast_length(frames + 16)
    size, envelope_size = padded_frames * hop, padded_frames * _ENVELOPE_SAMPLES_PER_FRAME
    spectrum, hz = np.fft.rfft(samples, size), np.fft.rfftfreq(size, 1 / rate).astype(np.float32)
    low_pass = (1 + (hz[: envelope_size // 2 + 1] / _ENVELOPE_CUTOFF_HZ) ** 4) ** -0.5
    # Glasberg and Moore's bandwidth is 24.7 + 0.108 f, and centres are evenly spaced in its logarithm.
    widths = np.geomspace(24.7 + 0.108 * 80, 24.7 + 0.108 * 0.47 * rate, BANDS).tolist()
    envelopes = []
    for width in widths:
        gammatone = 1 / np.square(1 + np.square((hz - (width - 24.7) / 0.108) / (1.019 * width)))
        rectified = np.maximum(np.fft.irfft(spectrum * gammatone, size), 0)
        envelopes.append(np.fft.irfft(np.fft.rfft(rectified)[: len(low_pass)] * low_pass, envelope_size))
    modulations = Stft(_ENVELOPE_WINDOW, _ENVELOPE_SAMPLES_PER_FRAME).analyse(np.array(envelopes))
    return np.abs(modulations[:, :frames, :MODULATION_BINS]).swapaxes(0, 1).reshape(frames, -1)


def windows(frames: Floats, length: int) -> Floats:
    """A view shaped (windows, length * bands) of each run of `length` frames."""
    bands = frames.shape[1]
    return sliding_window_view(np.ascontiguousarray(frames).ravel(), length * bands)[::bands]
