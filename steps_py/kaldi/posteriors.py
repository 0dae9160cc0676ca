"""Reading posteriors from binary archives."""

from pathlib import Path

import numpy as np

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.kaldi.binary import BinaryReader

_POSTERIOR = np.dtype([("id_size", "i1"), ("transition", "<i4"), ("weight_size", "i1"), ("weight", "<f4")])


def read_posteriors(entry: str) -> tuple[int, Integers, Integers, Floats]:
    """For an scp entry: the number of frames, and the frame, transition id and weight of each posterior."""
    path, _, offset = entry.rpartition(":")
    counts = []
    contents = []
    with Path(path).open("rb") as stream:
        stream.seek(int(offset))
        reader = BinaryReader(stream, path)
        reader.expect_binary_mark()
        frames = reader.count()
        for _ in range(frames):
            counts.append(reader.count())
            contents.append(reader.take(counts[-1] * _POSTERIOR.itemsize))
    posteriors = np.frombuffer(b"".join(contents), _POSTERIOR)
    return frames, np.repeat(np.arange(frames), counts), posteriors["transition"], posteriors["weight"]
