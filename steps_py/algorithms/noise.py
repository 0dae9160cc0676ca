"""Generated noises, microphone colouring, and mixing at a given SNR. Signals are (time,)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.stft import fast_length

Generator = Callable[[int, int, np.random.Generator], Floats]


def filtered(samples: Floats, rate: int, gain_at: Callable[[Floats], Floats]) -> Floats:
    """Apply a smooth zero-phase response, given as a function of frequency in Hz."""
    size = fast_length(samples.shape[-1] + rate // 20)
    spectrum = np.fft.rfft(samples, size) * gain_at(np.fft.rfftfreq(size, 1 / rate)).astype(samples.dtype)
    return np.fft.irfft(spectrum, size)[..., : samples.shape[-1]]


def white(length: int, rate: int, rng: np.random.Generator) -> Floats:
    return rng.standard_normal(length, np.float32)


def _sloping(exponent: float) -> Generator:
    return lambda length, rate, rng: filtered(
        white(length, rate, rng), rate, lambda hz: np.maximum(hz, 80) ** -exponent
    )


def hum(length: int, rate: int, rng: np.random.Generator) -> Floats:
    """An engine: noise gathered around the harmonics of one pitch."""
    pitch = rng.uniform(60, 180)
    return filtered(
        white(length, rate, rng), rate, lambda hz: (0.1 + np.cos(np.pi * hz / pitch) ** 16) / (1 + hz / 600)
    )


def bursts(length: int, rate: int, rng: np.random.Generator) -> Floats:
    """Clatter: three bands whose levels change several times a second."""
    knots = np.arange(0, length + rate // 6, rate // 6)
    total = np.zeros(length, np.float32)
    for centre in rng.uniform(0.02, 0.3, 3) * rate:
        band = filtered(white(length, rate, rng), rate, partial(_bell, centre=centre))
        total += band * np.interp(np.arange(length), knots, rng.random(len(knots)) ** 2)
    return total


def narrow(length: int, rate: int, rng: np.random.Generator, centre: float = 1200) -> Floats:
    """A band 300 Hz wide."""
    return filtered(white(length, rate, rng), rate, lambda hz: 1 / (1 + ((hz - centre) / 150) ** 8))


def moving(length: int, rate: int, rng: np.random.Generator) -> Floats:
    """Such a band, which goes up and down between three places, 250 ms at each."""
    position = np.abs((np.arange(length) / rate + rng.random()) % 1 * 4 - 2)
    bands = (narrow(length, rate, rng, min(centre, 0.45 * rate)) for centre in (450, 1200, 2700))
    shares = (np.clip((0.55 - np.abs(position - place)) * 10, 0, 1).astype(np.float32) for place in range(3))
    return np.asarray(sum(band * share for band, share in zip(bands, shares, strict=True)))


def _bell(hz: Floats, centre: float) -> Floats:
    return np.asarray(np.exp(-np.square((hz - centre) / (0.3 * centre))))


GENERATORS: dict[str, Generator] = {
    "white": white,
    "pink": _sloping(0.5),
    "brown": _sloping(1.0),
    "hum": hum,
    "bursts": bursts,
    "narrow": narrow,
    "moving": moving,
}


def colour(samples: Floats, rate: int, range_db: float, rng: np.random.Generator) -> Floats:
    """Pass through a random microphone whose response stays within `range_db` of flat."""
    knots = np.array([0, 0.04, 0.09, 0.19, 0.38, 0.62, 1]) * rate / 2
    gains = 10 ** (rng.uniform(-range_db, range_db, len(knots)) / 20)
    return filtered(samples, rate, lambda hz: np.interp(hz, knots, gains))


def power(samples: Floats, rate: int, above_hz: float = 0) -> float:
    """Mean power without the DC offset and, if asked, without what lies below a frequency."""
    centred = samples - samples.mean(dtype=np.float64).astype(samples.dtype)
    if above_hz:
        centred = filtered(centred, rate, lambda hz: (hz / above_hz) ** 4 / np.sqrt(1 + (hz / above_hz) ** 8))
    return float(np.mean(np.square(centred, dtype=np.float64)))


def noise_gain(speech_power: float, noise_power: float, snr_db: float) -> float:
    return float(np.sqrt(speech_power / noise_power / 10 ** (snr_db / 10)))
