"""Reading lattice archives."""

import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from steps_py.algorithms.lattice import Lattice
from steps_py.kaldi.binary import read_key
from steps_py.kaldi.programs import Pipeline

# Without alignments, a state is two costs, an empty string and a 64-bit arc count; an arc is two labels, two costs,
# an empty string and its target. So all is in 32-bit words.
_STATE = struct.Struct("<ffiq")
_ARC_WORDS = 6


def read_lattices(archive: Path) -> Iterator[tuple[str, Lattice]]:
    with Pipeline(["gzip", "-dc", archive], ["lattice-rmali", "ark:-", "ark:-"], stdout=subprocess.PIPE) as pipeline:
        while key := read_key(pipeline.stdout):
            yield key, _read_lattice(pipeline.stdout)


def _read_lattice(stream: IO[bytes]) -> Lattice:
    """OpenFst's vector format. Final costs become arcs into one more state."""
    stream.read(4)  # the magic number
    for _name in ("FST type", "arc type"):
        stream.read(int.from_bytes(stream.read(4), "little"))
    _version, _flags, _properties, start, states, _arcs = struct.unpack("<iiQqqq", stream.read(40))
    heads, bodies = [], []
    for _ in range(states):
        heads.append(_STATE.unpack(stream.read(_STATE.size)))
        bodies.append(stream.read(4 * _ARC_WORDS * heads[-1][3]))
    table = np.array(heads).reshape(states, 4)
    arcs = np.frombuffer(b"".join(bodies), "<i4").reshape(-1, _ARC_WORDS)
    finals = np.flatnonzero(np.isfinite(table[:, 0]))
    return Lattice(
        states + 1,
        max(start, 0),
        np.concatenate([np.repeat(np.arange(states), table[:, 3].astype(int)), finals]),
        np.concatenate([arcs[:, 5], np.full(len(finals), states)]),
        np.concatenate([arcs[:, 1], np.zeros(len(finals), int)]),
        np.concatenate([arcs.view("<f4")[:, 2], table[finals, 0]]),
        np.concatenate([arcs.view("<f4")[:, 3], table[finals, 1]]),
    )
