"""Kaldi's binary objects: tokens, integers, and vectors and matrices of single or double precision."""

import math
import struct
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.errors import TruncatedInput, UserError

_BINARY_MARK = b"\0B"
# A number comes after a byte that holds its size.
_INTEGER = struct.Struct("<bi")
# The type of the numbers and the count of axes, by the token that comes before them.
_FLOAT_ARRAYS = {"FV": ("<f4", 1), "DV": ("<f8", 1), "FM": ("<f4", 2), "DM": ("<f8", 2)}
_LONGEST_TOKEN = 4096
_BYTES_AT_ONCE = 16 << 20


class BinaryReader:
    """Reads a file or a pipe from where it stands. `name` is for messages."""

    def __init__(self, stream: IO[bytes], name: object) -> None:
        self.stream = stream
        self.name = name

    def damaged(self, cause: str) -> UserError:
        return UserError(f"{self.name} is damaged or not in Kaldi's binary format: {cause}. Make it again.")

    def take(self, size: int) -> bytes:
        if size < 0:
            raise self.damaged("a size is negative")
        content = self.stream.read(min(size, _BYTES_AT_ONCE))
        if len(content) == size:
            return content
        # In blocks, so that a damaged size takes no more memory than the file has bytes.
        blocks = [content]
        missing = size - len(content)
        while missing:
            blocks.append(self.stream.read(min(missing, _BYTES_AT_ONCE)))
            if not blocks[-1]:
                raise TruncatedInput(f"{self.name} ends too soon. Make it again.")
            missing -= len(blocks[-1])
        return b"".join(blocks)

    def token(self) -> str:
        """The text up to the next space, such as the key of an archive's entry. It is empty at the end of the file."""
        token = bytearray()
        while (byte := self.stream.read(1)) not in (b" ", b""):
            token += byte
            if len(token) > _LONGEST_TOKEN:
                raise self.damaged("a key does not end")
        if byte and not token:
            raise self.damaged("a key is empty")
        return token.decode(errors="replace")

    def entries(self) -> Iterator[str]:
        """The keys of an archive. The caller reads each one's object before it asks for the next."""
        while key := self.token():
            self.expect_binary_mark()
            yield key

    def expect_binary_mark(self) -> None:
        if self.take(len(_BINARY_MARK)) != _BINARY_MARK:
            raise self.damaged("the mark of binary data is missing")

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if self.take(len(token) + 1) != f"{token} ".encode():
                raise self.damaged(f"{token} was expected")

    def integer(self) -> int:
        size, value = _INTEGER.unpack(self.take(_INTEGER.size))
        if abs(size) != 4:  # negative for an unsigned type
            raise self.damaged("an integer was expected")
        return int(value)

    def count(self) -> int:
        """An integer that cannot be negative."""
        count = self.integer()
        if count < 0:
            raise self.damaged("a count is negative")
        return count

    def array(self, dtype: DTypeLike, count: int) -> NDArray[Any]:
        return np.frombuffer(self.take(count * np.dtype(dtype).itemsize), dtype)

    def integers(self) -> Integers:
        return self.array("<i4", self.count())

    def floats(self, axes: int) -> Floats:
        """A vector or a matrix, in the precision that it was stored in."""
        dtype, stored_axes = _FLOAT_ARRAYS.get(self.take(3).decode(errors="replace").rstrip(), ("", 0))
        if stored_axes != axes:
            raise self.damaged("a vector was expected" if axes == 1 else "an uncompressed matrix was expected")
        shape = [self.count() for _ in range(axes)]
        return self.array(dtype, math.prod(shape)).reshape(shape)


def read_vector(stream: IO[bytes], name: object) -> Floats:
    """A file that holds one vector."""
    reader = BinaryReader(stream, name)
    reader.expect_binary_mark()
    return reader.floats(axes=1)


def read_matrices(stream: IO[bytes], name: object = "an archive of matrices") -> Iterator[tuple[str, Floats]]:
    """An archive of uncompressed matrices, as Kaldi's programs write one to a pipe. All come in single precision."""
    reader = BinaryReader(stream, name)
    for key in reader.entries():
        yield key, reader.floats(axes=2).astype(np.float32, copy=False)


def matrix_chunks(rows: int, blocks: Iterable[Floats]) -> Iterator[bytes]:
    """What follows the key in an archive's entry, from consecutive blocks of the matrix's rows."""
    for position, block in enumerate(blocks):
        if position == 0:
            yield _BINARY_MARK + b"FM " + _INTEGER.pack(4, rows) + _INTEGER.pack(4, block.shape[1])
        yield block.astype("<f4", copy=False).tobytes()


def write_matrix(stream: IO[bytes], key: str, rows: int, blocks: Iterable[Floats]) -> None:
    stream.write(f"{key} ".encode())
    stream.writelines(matrix_chunks(rows, blocks))
