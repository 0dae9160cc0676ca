"""How much audio a WAV file really has. A recorder that dies leaves the size that it wrote last, or none."""

import os
import re
import struct
from dataclasses import dataclass
from typing import IO

_CHUNK_HEADER = struct.Struct("<4sI")
_HEADER_BYTES = 36  # up to the end of the format
_MOST_CHUNKS = 100
_CHUNK_NAME = re.compile(rb"[\w ]{4}")
# Taggers add these to any file, without making chunks of them.
_TAG_STARTS = (b"ID3", b"TAG", b"APETAGEX")
# Up to this much after the declared audio is a writer's padding.
_LONGEST_PADDING = 512


@dataclass(frozen=True)
class WavSizes:
    """In bytes of audio."""

    declared: int
    present: int


def read_wav_sizes(stream: IO[bytes]) -> WavSizes | None:
    """None unless the stream is WAV or RF64."""
    descriptor = stream.fileno()
    header = os.pread(descriptor, _HEADER_BYTES, 0)
    if header[:4] not in (b"RIFF", b"RF64") or header[8:12] != b"WAVE":
        return None
    file_size = os.fstat(descriptor).st_size
    position = 12
    for _ in range(_MOST_CHUNKS):
        if position + _CHUNK_HEADER.size > file_size:
            break
        name, size = _CHUNK_HEADER.unpack(os.pread(descriptor, _CHUNK_HEADER.size, position))
        position += _CHUNK_HEADER.size
        if name == b"data":
            if header[12:16] == b"ds64":  # RF64 keeps its sizes in this first chunk
                size = int.from_bytes(header[28:36], "little")
            available = file_size - position
            if size >= available or _audio_goes_on(descriptor, position + size, file_size):
                return WavSizes(size, available)
            return WavSizes(size, size)
        position += size + size % 2
    return None


def _audio_goes_on(descriptor: int, declared_end: int, file_size: int) -> bool:
    if file_size - declared_end <= _LONGEST_PADDING:
        return False
    if _is_same_kind_of_wav(descriptor, declared_end):
        return True
    # A chunk of odd size should be padded to an even one, but not every writer does so.
    for position in (declared_end, declared_end + declared_end % 2):
        following = os.pread(descriptor, _CHUNK_HEADER.size, position)
        name, size = _CHUNK_HEADER.unpack(following)
        if following.startswith(_TAG_STARTS) or (_CHUNK_NAME.fullmatch(name) and position + size <= file_size):
            return False
    return True


def _is_same_kind_of_wav(descriptor: int, position: int) -> bool:
    """As after `cat a.wav b.wav`. The second header then passes for a millisecond or two of sound."""
    first = os.pread(descriptor, _HEADER_BYTES, 0)
    second = os.pread(descriptor, _HEADER_BYTES, position)
    # With wider samples, the header's length would shift the bytes of all that follow.
    has_16_bits = first[12:16] == b"fmt " and first[34] == 16
    return has_16_bits and second.startswith(b"RIFF") and second[8:] == first[8:]
