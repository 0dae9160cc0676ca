"""Generated noises, microphone colouring, and mixing at a given SNR. Signals are (time,)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.stft import fast_length

NoiseGenerator = Callable[[int, int, np.random.Generator], Floats]  # from a length and a rate


def filtered(samples: Floats, rate: int, gain_at: Callable[[Floats], Floats]) -> Floats:
    """Apply a smooth zero-phase response, given as a function of frequency in Hz."""
    length = samples.shape[-1]
    size = fast_length(length + rate // 20)  # 50 ms of room, so that the end does not ring into the start
    gains = gain_at(np.fft.rfftfreq(size, 1 / rate)).astype(samples.dtype)
    return np.fft.irfft(np.fft.rfft(samples, size) * gains, size)[..., :length]


def white(length: int, rate: int, rng: np.random.Generator) -> Floats:
    return rng.standard_normal(length, np.float32)


def _sloping(length: int, rate: int, rng: np.random.Generator, exponent: float) -> Floats:
    """The amplitude falls as this power of the frequency. It is flat below 80 Hz, or rumble would be all there is."""
    return filtered(white(length, rate, rng), rate, lambda hz: np.maximum(hz, 80) ** -exponent)


def hum(length: int, rate: int, rng: np.random.Generator) -> Floats:
    """An engine: noise gathered around the harmonics of one pitch."""
    pitch = rng.uniform(60, 180)

    def gain_at(hz: Floats) -> Floats:
        comb = 0.1 + np.cos(np.pi * hz / pitch) ** 16
        return np.asarray(comb / (1 + hz / 600))

    return filtered(white(length, rate, rng), rate, gain_at)


def bursts(length: int, rate: int, rng: np.random.Generator) -> Floats:
    """Clatter: three bands whose levels change several times a second."""
    knots = np.arange(0, length + rate // 6, rate // 6)
    total = np.zeros(length, np.float32)
    for centre in rng.uniform(0.02, 0.3, 3) * rate:
        band = filtered(white(length, rate, rng), rate, partial(_bell, centre=centre))
        levels = rng.random(len(knots)) ** 2
        total += band * np.interp(np.arange(length), knots, levels)
    return total


def narrow(length: int, rate: int, rng: np.random.Generator, centre: float = 1200) -> Floats:
    """A band 300 Hz wide."""
    return filtered(white(length, rate, rng), rate, lambda hz: 1 / (1 + ((hz - centre) / 150) ** 8))


def moving(length: int, rate: int, rng: np.random.Generator) -> Floats:
    """Such a band, which goes up and down between three places, 250 ms at each."""
    phase = (np.arange(length) / rate + rng.random()) % 1  # in a round of one second
    position = np.abs(phase * 4 - 2)  # from 2 down to 0 and back
    total = np.zeros(length, np.float32)
    for place, centre in enumerate((450, 1200, 2700)):
        band = narrow(length, rate, rng, min(centre, 0.45 * rate))
        nearness = 0.55 - np.abs(position - place)  # neighbours overlap a little, and fade into each other
        total += band * np.clip(nearness * 10, 0, 1).astype(np.float32)
    return total


def _bell(hz: Floats, centre: float) -> Floats:
    return np.asarray(np.exp(-np.square((hz - centre) / (0.3 * centre))))


GENERATORS: dict[str, NoiseGenerator] = {
    "white": white,
    "pink": partial(_sloping, exponent=0.5),
    "brown": partial(_sloping, exponent=1.0),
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
        # The magnitude of a Butterworth high-pass filter of the fourth order.
        centred = filtered(centred, rate, lambda hz: (hz / above_hz) ** 4 / np.sqrt(1 + (hz / above_hz) ** 8))
    return float(np.mean(np.square(centred, dtype=np.float64)))


def noise_gain(speech_power: float, noise_power: float, snr_db: float) -> float:
    """The factor on the noise's samples that gives this SNR."""
    return float(np.sqrt(speech_power / noise_power / 10 ** (snr_db / 10)))
