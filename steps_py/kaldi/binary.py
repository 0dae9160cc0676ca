"""Kaldi's binary objects: tokens, integers, vectors and matrices of floats."""

import math
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.errors import UserError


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


def integer_bytes(value: int) -> bytes:
    return struct.pack("<bi", 4, value)


def floats_bytes(array: Floats) -> bytes:
    head = b"FM " if array.ndim == 2 else b"FV "
    return head + b"".join(map(integer_bytes, array.shape)) + array.astype("<f4").tobytes()
