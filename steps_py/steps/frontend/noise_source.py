"""The noises that a folder or a list of generator names offers."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from steps_py.errors import UserError
from steps_py.kaldi.sources import list_audio

if TYPE_CHECKING:
    import numpy as np

    from steps_py.algorithms.arrays import Floats

BROADBAND = ("white", "pink", "brown", "hum", "bursts")
GENERATED = (*BROADBAND, "narrow", "moving")
_DRAWS_BEFORE_GIVING_UP = 50


@dataclass(frozen=True)
class Noise:
    name: str
    files: tuple[Path, ...] = ()  # none for a generated noise

    def draw(self, length: int, rate: int, rng: "np.random.Generator") -> "Floats":
        """A random stretch that is not silent. It goes on in another file, or the same one, where a file ends."""
        import numpy as np

        from steps_py.algorithms.noise import GENERATORS
        from steps_py.kaldi.audio import Recording, resample

        if not self.files:
            return GENERATORS[self.name](length, rate, rng)
        pieces: list[Floats] = []
        misses = 0
        while (missing := length - sum(map(len, pieces))) > 0:
            with Recording(str(self.files[rng.integers(len(self.files))])) as recording:
                wanted = min(-(-missing * recording.rate // rate) + 1, recording.length)
                first = int(rng.integers(recording.length - wanted + 1))
                piece = resample(recording.read(first, first + wanted)[0], recording.rate, rate)
            if len(piece) and piece.min() < piece.max():
                pieces.append(np.roll(piece, rng.integers(len(piece))) if len(piece) < missing else piece)
            elif (misses := misses + 1) == _DRAWS_BEFORE_GIVING_UP:
                raise UserError(f"the noise in {recording.location} is silent; remove that file")
        return np.concatenate(pieces)[:length]


def find_noises(spec: str) -> list[Noise]:
    """In a folder, each file is a noise, and so is each subfolder with all its files."""
    path = Path(spec).absolute()
    if not spec or not path.exists():
        names = spec.replace(",", " ").split()
        if not names or not set(names) <= set(GENERATED):
            raise UserError(f"--noise {spec} is neither a file or folder nor a list of {', '.join(GENERATED)}.")
        return [Noise(name) for name in dict.fromkeys(names)]
    groups: dict[str, list[Path]] = {}
    for file in list_audio(path) if path.is_dir() else [path]:
        top = file.relative_to(path).parts[:-1][:1] or (file.stem,)
        groups.setdefault(re.sub(r"\W+", "_", top[0]), []).append(file)
    if not groups:
        raise UserError(f"there are no audio files under {spec}.")
    return [Noise(name, tuple(files)) for name, files in sorted(groups.items())]
