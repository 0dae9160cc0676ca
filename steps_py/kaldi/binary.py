"""Kaldi's binary objects: tokens, integers, vectors and matrices of floats."""

import math
import struct
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.errors import UserError

_MATRIX_HEAD = struct.Struct("<5sbibi")


class Reader:
    def __init__(self, content: bytes, name: object, position: int = 0) -> None:
        self.content, self.name, self.position = content, name, position

    @property
    def at_end(self) -> bool:
        return self.position >= len(self.content)

    def token(self) -> str:
        end = self.content.index(b" ", self.position)
        token, self.position = self.content[self.position : end], end + 1
        return token.decode()

    def expect(self, *tokens: str) -> None:
        """Tokens that end in a space in the file; the first may follow the mark of binary data."""
        if self.content.startswith(b"\0B", self.position):
            self.position += 2
        for token in tokens:
            if not self.content.startswith(token.encode() + b" ", self.position):
                raise UserError(f"{self.name} is damaged or not in Kaldi's binary format: {token} was expected.")
            self.position += len(token) + 1

    def integer(self) -> int:
        self.position += 5  # a byte for the size comes first
        return int.from_bytes(self.content[self.position - 4 : self.position], "little", signed=True)

    def integers(self) -> Integers:
        return self._array("<i4", self.integer())

    def floats(self) -> Floats:
        """A vector or a matrix."""
        kind = self.token()
        shape = [self.integer() for _ in range(2 if kind[1] == "M" else 1)]
        return self._array("<f4" if kind[0] == "F" else "<f8", math.prod(shape)).reshape(shape)

    def _array(self, dtype: str, count: int) -> NDArray[Any]:
        array = np.frombuffer(self.content, dtype, count, self.position)
        self.position += array.nbytes
        return array


def read_key(stream: IO[bytes]) -> str:
    """The next key of an archive, or nothing at its end."""
    return b"".join(iter(lambda: stream.read(1).strip(), b"")).decode()


def read_matrices(stream: IO[bytes]) -> Iterator[tuple[str, Floats]]:
    """An archive of plain float matrices, as Kaldi's programs write one to a pipe."""
    while (key := read_key(stream)) and len(head := stream.read(_MATRIX_HEAD.size)) == _MATRIX_HEAD.size:
        _, _, rows, _, columns = _MATRIX_HEAD.unpack(head)
        if len(content := stream.read(4 * rows * columns)) < 4 * rows * columns:
            return  # the writer died, which its pipeline reports
        yield key, np.frombuffer(content, "<f4").reshape(rows, columns)


def write_matrix(stream: IO[bytes], key: str, rows: int, blocks: Iterable[Floats]) -> None:
    """An archive entry from consecutive blocks of its rows."""
    for position, block in enumerate(blocks):
        if not position:
            stream.write(f"{key} ".encode() + _MATRIX_HEAD.pack(b"\0BFM ", 4, rows, 4, block.shape[1]))
        stream.write(np.ascontiguousarray(block, "<f4").data)
