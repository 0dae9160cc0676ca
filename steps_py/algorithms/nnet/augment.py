"""Random changes to training audio and features. Signals are (time,)."""

import numpy as np
import soxr

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.noise import colour, fast_length, power


def at_speed(samples: Floats, speed: float, length: int) -> Floats:
    """Played faster or slower, then cut or mirrored to the length."""
    changed = samples if speed == 1 else soxr.resample(samples, round(1000 * speed), 1000, "MQ")
    return np.pad(changed[:length], (0, max(0, length - len(changed))), "reflect")


def synthetic_response(rate: int, rng: np.random.Generator) -> Floats:
    """A direct path, and a tail of decaying noise with a T60 of 0.1 to 0.6 s and 0 to 15 dB less energy."""
    taps = round(rng.uniform(0.1, 0.6) * rate)
    response = rng.standard_normal(taps) * 1000 ** -np.linspace(0, 1, taps) * (np.arange(taps) > rate // 500)
    response *= 10 ** (-rng.uniform(0, 15) / 20) / np.linalg.norm(response)
    response[0] = 1
    return response.astype(np.float32)


def reverberate(samples: Floats, response: Floats) -> Floats:
    """The travel time is taken out, so that alignments still hold."""
    size, delay = fast_length(len(samples) + len(response)), int(np.abs(response).argmax())
    heard = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response / np.linalg.norm(response), size), size)
    return np.asarray(heard[delay : delay + len(samples)], np.float32)


def vary_noise(noise: Floats, rate: int, rng: np.random.Generator) -> Floats:
    """A noise that was never recorded: of another pitch and colour, at times swelling and fading. Its power is 1."""
    if rng.random() < 0.6:
        speed = round(2 ** rng.uniform(-0.8, 0.8), 1)
        noise = at_speed(noise, speed, int(len(noise) / speed))
    if rng.random() < 0.6:
        noise = colour(noise, rate, 12, rng)
    if rng.random() < 0.25:
        knots = np.arange(0, len(noise) + rate, rate / rng.uniform(1, 6))
        noise = noise * np.interp(np.arange(len(noise)), knots, 0.1 + rng.random(len(knots)) ** 2).astype(np.float32)
    return np.asarray(noise[:: rng.choice([1, -1])] / np.sqrt(power(noise, rate, 80) + 1e-20), np.float32)


def mask_flags(frames: int, bands: int, strength: float, rng: np.random.Generator) -> Floats:
    """SpecAugment: ones shaped (frames, bands), but for two runs of bands and about one run of frames in 100."""
    kept = np.ones((frames, bands), np.float32)
    for view, count, widest in ((kept.T, 2, 0.12 * bands), (kept, rng.poisson(frames / 100), 8)):
        for _ in range(count):
            width = min(round(rng.uniform(0, strength * widest)), len(view) // 2)
            first = rng.integers(len(view) - width + 1)
            view[first : first + width] = 0
    return kept
