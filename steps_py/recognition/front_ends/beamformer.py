"""One channel from the many of a microphone array."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from steps_py.algorithms.array.geometry import MOST_CHANNELS, Geometry
from steps_py.algorithms.array.settings import BeamformingOptions
from steps_py.errors import UserError
from steps_py.recognition.front_ends.front_end import FrontEnd

if TYPE_CHECKING:
    import numpy as np

    from steps_py.algorithms.arrays import Diagnostics, Excerpt, Floats

# Samples of all channels in a block, context included, which sets the memory that a job needs.
_SAMPLES_IN_A_BLOCK = 10_000_000


@dataclass(frozen=True)
class Beamformer(FrontEnd):
    name = "beamform"
    multichannel = True
    context_seconds = 0.8

    settings: BeamformingOptions
    geometry: Geometry | None

    def block_seconds(self, channels: int, rate: int) -> float:
        # The mixture's products and the filter's past frames take room even when there are few channels.
        return max(1.0, min(15.0, _SAMPLES_IN_A_BLOCK / (max(channels, 24) * rate) - 2 * self.context_seconds))

    def process(self, excerpt: "Excerpt", rng: "np.random.Generator") -> "tuple[Floats, Diagnostics]":
        from steps_py.algorithms.array.beamform import beamform

        count = len(excerpt.samples)
        if not 2 <= count <= MOST_CHANNELS:
            raise UserError(f"it has {count} channel(s), and beamform takes 2 to {MOST_CHANNELS}")
        if max(self.settings.microphones, default=0) > count:
            raise UserError(f"it has {count} channels, fewer than --microphones names")
        if self.geometry and len(self.geometry.microphones) != count:
            raise UserError(f"it has {count} channels, but --geometry has {len(self.geometry.microphones)} microphones")
        return beamform(excerpt, self.settings, self.geometry)
