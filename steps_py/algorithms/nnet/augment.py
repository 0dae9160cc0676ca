"""Random changes to training audio and features. Signals are (time,)."""

import numpy as np
import soxr

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.noise import colour, power
from steps_py.algorithms.stft import fast_length
from steps_py.rounding import divide_up

_FREQUENCY_MASKS = 2
_WIDEST_FREQUENCY_MASK = 0.12  # of the bands
_FRAMES_FOR_EACH_TIME_MASK = 100
_WIDEST_TIME_MASK = 8  # frames


def at_speed(samples: Floats, speed: float, length: int) -> Floats:
    """Played faster or slower, then cut or mirrored to the length."""
    if speed != 1:
        samples = soxr.resample(samples, round(1000 * speed), 1000, "MQ")
    missing = max(0, length - len(samples))
    return np.pad(samples[:length], (0, missing), "reflect")


def looped_stretch(samples: Floats, length: int, rng: np.random.Generator) -> Floats:
    """From a random place on, starting again where the samples end."""
    first = int(rng.integers(len(samples)))
    repeats = divide_up(first + length, len(samples))
    return np.tile(samples, repeats)[first : first + length]


def synthetic_response(rate: int, rng: np.random.Generator) -> Floats:
    """A direct path, and a tail of decaying noise with a T60 of 0.1 to 0.6 s and 0 to 15 dB less energy."""
    taps = round(rng.uniform(0.1, 0.6) * rate)
    decay = 1000 ** -np.linspace(0, 1, taps)  # by 60 dB
    response = rng.standard_normal(taps) * decay
    response[: rate // 500 + 1] = 0  # the first echo comes after 2 ms
    tail_level = 10 ** (-rng.uniform(0, 15) / 20)
    response *= tail_level / np.linalg.norm(response)
    response[0] = 1
    return response.astype(np.float32)


def reverberate(samples: Floats, response: Floats) -> Floats:
    """The travel time is taken out, so that alignments still hold."""
    size = fast_length(len(samples) + len(response))
    transfer = np.fft.rfft(response / np.linalg.norm(response), size)
    convolved = np.fft.irfft(np.fft.rfft(samples, size) * transfer, size)
    delay = int(np.abs(response).argmax())
    return np.asarray(convolved[delay : delay + len(samples)], np.float32)


def vary_noise(noise: Floats, rate: int, rng: np.random.Generator) -> Floats:
    """A noise that was never recorded: of another pitch and colour, at times swelling and fading, or backwards.

    Its power above 80 Hz is 1, so that a rumble does not count towards the SNR.
    """
    if rng.random() < 0.6:
        speed = round(2 ** rng.uniform(-0.8, 0.8), 1)
        noise = at_speed(noise, speed, int(len(noise) / speed))
    if rng.random() < 0.6:
        noise = colour(noise, rate, 12, rng)
    if rng.random() < 0.25:
        changes_per_second = rng.uniform(1, 6)
        knots = np.arange(0, len(noise) + rate, rate / changes_per_second)
        levels = 0.1 + rng.random(len(knots)) ** 2
        noise = noise * np.interp(np.arange(len(noise)), knots, levels).astype(np.float32)
    direction = rng.choice([1, -1])
    level = np.sqrt(power(noise, rate, above_hz=80) + 1e-20)
    return np.asarray(noise[::direction] / level, np.float32)


def mask_flags(frames: int, bands: int, strength: float, rng: np.random.Generator) -> Floats:
    """SpecAugment: ones shaped (frames, bands), but for zeros in a few runs of bands and runs of frames."""
    kept = np.ones((frames, bands), np.float32)
    time_masks = rng.poisson(frames / _FRAMES_FOR_EACH_TIME_MASK)
    for _ in range(_FREQUENCY_MASKS):
        kept[:, _random_run(bands, strength * _WIDEST_FREQUENCY_MASK * bands, rng)] = 0
    for _ in range(time_masks):
        kept[_random_run(frames, strength * _WIDEST_TIME_MASK, rng)] = 0
    return kept


def _random_run(size: int, widest: float, rng: np.random.Generator) -> slice:
    """It never covers more than half."""
    width = min(round(rng.uniform(0, widest)), size // 2)
    first = rng.integers(size - width + 1)
    return slice(first, first + width)
