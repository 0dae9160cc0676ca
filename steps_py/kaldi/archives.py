"""Between arrays or entries in memory, and the archives that Kaldi's programs read and write."""

import io
import subprocess
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import IO

from steps_py.algorithms.arrays import Floats
from steps_py.kaldi.binary import matrix_chunks, read_matrices, write_matrix
from steps_py.kaldi.kept_pipeline import Entries, KeptPipeline
from steps_py.kaldi.programs import Command, Pipeline
from steps_py.kaldi.tables import read_table

Matrices = dict[str, Floats]


def write_matrices(path: Path, matrices: Mapping[str, Floats]) -> Path:
    with path.open("wb") as archive:
        for key in sorted(matrices):
            write_matrix(archive, key, len(matrices[key]), [matrices[key]])
    return path


def matrices_from(*commands: Command) -> Matrices:
    """What a pipeline writes to its standard output."""
    with Pipeline(*commands, stdout=subprocess.PIPE) as pipeline:
        return dict(read_matrices(pipeline.stdout))


def matrices_in(entries: Entries) -> Matrices:
    return dict(read_matrices(io.BytesIO(archive_bytes(entries))))


def map_matrices(pipeline: KeptPipeline, matrices: Mapping[str, Floats]) -> Matrices:
    if not matrices:
        return {}
    entries = ((key, matrix_chunks(len(matrix), [matrix])) for key, matrix in matrices.items())
    first_row = next(iter(matrices.values()))[:1]
    return matrices_in(pipeline.run(entries, probe=b"".join(matrix_chunks(1, [first_row]))))


def write_entries(stream: IO[bytes], entries: Entries) -> None:
    for key in sorted(entries):
        stream.write(key.encode() + b" ")
        stream.write(entries[key])


def archive_bytes(entries: Entries) -> bytes:
    archive = io.BytesIO()
    write_entries(archive, entries)
    return archive.getvalue()


def read_entries(archive: Path, index: Path) -> Entries:
    """The two files of `ark,scp:`. The index says where the entries begin, whatever their format."""
    content = archive.read_bytes()
    starts = [(key, int(entry.rpartition(":")[2])) for key, entry in read_table(index).items()]
    entries = {}
    for (key, start), (next_key, next_start) in pairwise([*starts, ("", len(content) + 1)]):
        entries[key] = content[start : next_start - len(next_key.encode()) - 1]
    return entries
