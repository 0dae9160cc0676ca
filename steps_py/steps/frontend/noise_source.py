"""The noises that a folder or a list of generator names offers."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from steps_py.errors import UserError
from steps_py.kaldi.file_names import distinct_ids
from steps_py.kaldi.sources import list_audio
from steps_py.rounding import divide_up

if TYPE_CHECKING:
    import numpy as np

    from steps_py.algorithms.arrays import Floats
    from steps_py.kaldi.audio import Recording

BROADBAND = ("white", "pink", "brown", "hum", "bursts")
GENERATED = (*BROADBAND, "narrow", "moving")
_DRAWS_BEFORE_GIVING_UP = 50
_MOST_KEPT_OPEN = 64
_kept_open: "dict[Path, Recording]" = {}  # the least recently used comes first


@dataclass(frozen=True)
class Noise:
    name: str
    files: tuple[Path, ...] = ()  # none for a generated noise

    def draw(self, length: int, rate: int, rng: "np.random.Generator") -> "Floats":
        """A random stretch that is not silent. It goes on in another file, or the same one, where a file ends."""
        import numpy as np

        from steps_py.algorithms.noise import GENERATORS
        from steps_py.kaldi.audio import resample

        if not self.files:
            return GENERATORS[self.name](length, rate, rng)
        pieces: list[Floats] = []
        misses = 0
        while (missing := length - sum(map(len, pieces))) > 0:
            with _opened(self.files[rng.integers(len(self.files))]) as recording:
                wanted = min(divide_up(missing * recording.rate, rate) + 1, recording.length)
                first = int(rng.integers(recording.length - wanted + 1))
                piece = resample(recording.read(first, first + wanted)[0], recording.rate, rate)
            if len(piece) and piece.min() < piece.max():
                pieces.append(np.roll(piece, rng.integers(len(piece))) if len(piece) < missing else piece)
            elif (misses := misses + 1) == _DRAWS_BEFORE_GIVING_UP:
                raise UserError(f"the noise in {recording.location} is silent; remove that file")
        return np.concatenate(pieces)[:length]


@contextmanager
def _opened(path: Path) -> "Iterator[Recording]":
    """A compressed file is decoded whole when it is opened, so it stays open for later draws."""
    from steps_py.kaldi.audio import Recording

    recording = _kept_open.pop(path, None) or Recording(str(path))
    if not recording.is_slow_to_open:
        with recording:
            yield recording
        return
    _kept_open[path] = recording
    if len(_kept_open) > _MOST_KEPT_OPEN:
        _kept_open.pop(next(iter(_kept_open))).close()
    yield recording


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
        folders = file.relative_to(path).parts[:-1]
        groups.setdefault(folders[0] if folders else file.stem, []).append(file)
    if not groups:
        raise UserError(f"there are no audio files under {spec}.")
    ids = distinct_ids({name: re.sub(r"\W+", "_", name) for name in groups})
    return [Noise(ids[name], tuple(groups[name])) for name in sorted(groups, key=ids.__getitem__)]
