"""Reading lattice archives."""

import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from steps_py.algorithms.lattice import Lattice
from steps_py.kaldi.binary import BinaryReader
from steps_py.kaldi.programs import Pipeline, gunzipped, output_of

_FST_MAGIC_NUMBER = struct.pack("<i", 2125659606)
# Version, flags, properties, start state, number of states, number of arcs.
_HEADER = struct.Struct("<iiQqqq")
# A weight is two costs and an alignment, which is only its length of 0 once lattice-rmali has run.
_WEIGHT = [("graph_cost", "<f4"), ("acoustic_cost", "<f4"), ("alignment_length", "<i4")]
_STATE = np.dtype([*_WEIGHT, ("arcs", "<i8")])
_ARC = np.dtype([("input", "<i4"), ("word", "<i4"), *_WEIGHT, ("target", "<i4")])


def read_lattices(archive: Path) -> Iterator[tuple[str, Lattice]]:
    with Pipeline(["gzip", "-dc", archive], ["lattice-rmali", "ark:-", "ark:-"], stdout=subprocess.PIPE) as pipeline:
        yield from parse_lattices(pipeline.stdout, archive)


def parse_lattices(stream: IO[bytes], name: object) -> Iterator[tuple[str, Lattice]]:
    """A binary archive of compact lattices without alignments."""
    reader = BinaryReader(stream, name)
    while key := reader.token():
        yield key, _read_lattice(reader)


def _read_lattice(reader: BinaryReader) -> Lattice:
    """OpenFst's vector format. Final costs become arcs into one more state."""
    if reader.take(len(_FST_MAGIC_NUMBER)) != _FST_MAGIC_NUMBER:
        raise reader.damaged("a lattice was expected")
    for _name in ("FST type", "arc type"):
        reader.take(int.from_bytes(reader.take(4), "little"))
    _version, _flags, _properties, start, count, _arcs = _HEADER.unpack(reader.take(_HEADER.size))
    state_bytes = []
    arc_bytes = []
    for _ in range(count):
        state = reader.take(_STATE.itemsize)
        state_bytes.append(state)
        arc_bytes.append(reader.take(int.from_bytes(state[-8:], "little") * _ARC.itemsize))
    states = np.frombuffer(b"".join(state_bytes), _STATE)
    arcs = np.frombuffer(b"".join(arc_bytes), _ARC)
    if start >= count or count < 0 or ((arcs["target"] < 0) | (arcs["target"] >= count)).any():
        raise reader.damaged("a lattice leads to a state that it does not have")
    finals = np.flatnonzero(np.isfinite(states["graph_cost"]))
    return Lattice(
        states=count + 1,
        start=max(start, 0),  # an empty lattice has -1
        sources=np.concatenate([np.repeat(np.arange(count), states["arcs"]), finals]),
        targets=np.concatenate([arcs["target"], np.full(len(finals), count)]),
        words=np.concatenate([arcs["word"], np.zeros(len(finals), int)]),
        graph_costs=np.concatenate([arcs["graph_cost"], states["graph_cost"][finals]], dtype=float),
        acoustic_costs=np.concatenate([arcs["acoustic_cost"], states["acoustic_cost"][finals]], dtype=float),
    )


def lattice_keys(archive: Path) -> list[str]:
    depths = output_of(["lattice-depth", f"ark:{gunzipped(archive)}", "ark,t:-"]).decode()
    return [line.partition(" ")[0] for line in depths.split("\n") if line]
