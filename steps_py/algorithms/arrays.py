"""Array types, and the piece of audio that a front end works on."""

import hashlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Complexes = NDArray[np.complexfloating[Any, Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Diagnostics = dict[str, str | int | float]


@dataclass(frozen=True)
class Excerpt:
    """An utterance, `samples[:, start:end]`, with whatever audio is known before and after it."""

    samples: Floats  # (channels, time), full scale being 1
    rate: int
    start: int
    end: int
    context_is_noise: bool = True  # false for a block of a long recording, around which the talk goes on

    @property
    def utterance(self) -> Floats:
        return self.samples[:, self.start : self.end]


def seeded(*keys: object) -> np.random.Generator:
    """A generator that depends on nothing but the keys, such as a seed and an utterance id."""
    hashed = hashlib.sha256(repr(keys).encode()).digest()  # Python's own hash differs between processes
    return np.random.default_rng(int.from_bytes(hashed[:16]))


def decibels(power_ratio: float) -> float:
    return round(10 * math.log10(max(power_ratio, 1e-20)), 2)


def level_change_db(before: Floats, after: Floats) -> float:
    energy_before = float(np.square(before, dtype=np.float64).sum())
    energy_after = float(np.square(after, dtype=np.float64).sum())
    return decibels(energy_after / energy_before) if energy_before else 0.0
