"""What a front end is, and the table that names them all."""

import pkgutil
from typing import TYPE_CHECKING, ClassVar, Self

from steps_py.files import converted
from steps_py.kaldi.chain import Stage

if TYPE_CHECKING:
    import numpy as np

    from steps_py.algorithms.arrays import Diagnostics, Excerpt, Floats

_HERE = "steps_py.recognition.front_ends"
FRONT_ENDS = {
    "denoise": f"{_HERE}.denoise:Denoiser",
    "enhance-exemplar": f"{_HERE}.exemplars:ExemplarEnhancer",
    "beamform": f"{_HERE}.beamformer:Beamformer",
}


class FrontEnd:
    """A subclass is a frozen dataclass of its options. It imports numpy only when it runs, to keep commands quick."""

    name: ClassVar[str]
    # Whether it gets all channels, rather than the one that `channel` or the segment names.
    multichannel: ClassVar[bool] = False
    context_seconds: ClassVar[float] = 1.0

    @property
    def lead_in_seconds(self) -> float:
        """Silence to put before the utterance. It stays in the output, and `segments` skips it."""
        return 0.0

    def block_seconds(self, channels: int, rate: int) -> float | None:
        """Longer audio comes in blocks, each with its neighbours as context. None means that it cannot be cut."""
        return 60.0

    def prepare(self) -> None:
        """Load what all utterances need, so that a fault in it is not blamed on each of them."""

    def process(self, excerpt: "Excerpt", rng: "np.random.Generator") -> "tuple[Floats, Diagnostics]":
        """The whole excerpt, context included, as (time,) or (channels, time); and what was done, by column name."""
        raise NotImplementedError

    @staticmethod
    def reseeded(rng: "np.random.Generator", seed: int) -> "np.random.Generator":
        from steps_py.algorithms.arrays import seeded

        return seeded(int(rng.integers(1 << 62)), seed)

    def entry(self) -> Stage:
        """How a chain describes this front end. One that reads files names them there, and not in its options."""
        return Stage.of(self.name, self)

    @classmethod
    def of_entry(cls, entry: Stage, device: str) -> Self:
        return converted(entry.options, cls)


def front_end_class(name: str) -> type[FrontEnd]:
    found: type[FrontEnd] = pkgutil.resolve_name(FRONT_ENDS[name])
    return found
