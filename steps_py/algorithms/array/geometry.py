"""Where the microphones are, and where the talker may be."""

from dataclasses import dataclass

MOST_CHANNELS = 32


@dataclass(frozen=True)
class TalkerGrid:
    """The talker moves over x and y, between these limits, at one of the distances z."""

    x: tuple[float, float]
    y: tuple[float, float]
    z: tuple[float, ...]
    step: float


@dataclass(frozen=True)
class Geometry:
    microphones: tuple[tuple[float, float, float], ...]
    talker: TalkerGrid
    facing_away: tuple[int, ...] = ()  # numbered from 1; they are left out of localisation
