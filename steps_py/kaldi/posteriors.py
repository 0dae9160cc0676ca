"""Reading posteriors from binary archives."""

from pathlib import Path

import numpy as np

from steps_py.algorithms.arrays import Floats, Integers

# Every number comes after a byte for its size.
_CELL = 5


def read_posteriors(entry: str) -> tuple[int, Integers, Integers, Floats]:
    """For an scp entry: the number of frames, and the frame, transition id and weight of each posterior."""
    path, _, offset = entry.rpartition(":")
    with Path(path).open("rb") as stream:
        stream.seek(int(offset) + 2)
        frames, counts, pairs = int.from_bytes(stream.read(_CELL)[1:], "little"), [], []
        for _ in range(frames):
            counts.append(int.from_bytes(stream.read(_CELL)[1:], "little"))
            pairs.append(stream.read(2 * _CELL * counts[-1]))
    cells = np.frombuffer(b"".join(pairs), "i1,<i4,i1,<f4")
    return frames, np.repeat(np.arange(frames), counts), cells["f1"], cells["f3"]
