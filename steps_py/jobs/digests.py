"""Digests of a step's inputs. All of them go by content."""

import hashlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec

from steps_py.files import digest
from steps_py.jobs.file_digests import file_digests

_LARGEST_FILE_HASHED_IN_VERSION_1 = 64 << 20


class Digest(str):
    """A digest that can also be compared with a record of version 1, which knew audio and archives by their times."""

    in_version_1: Callable[[], str]

    @staticmethod
    def of(value: Any, in_version_1: Callable[[], str]) -> "Digest":
        made = Digest(digest(value))
        made.in_version_1 = in_version_1
        return made


def as_in_version_1(value: str) -> str:
    return value.in_version_1() if isinstance(value, Digest) else value


def content_digest(paths: Iterable[Path]) -> Digest:
    """Of the names and contents of those of the files that exist: tables, models, graphs and lattices."""
    listed = list(paths)
    present = [(path, found) for path, found in zip(listed, file_digests(listed), strict=True) if found]

    def in_version_1() -> str:
        parts = []
        for path, found in present:
            is_large = path.stat().st_size > _LARGEST_FILE_HASHED_IN_VERSION_1
            parts.append((path.name, times_digest([path]) if is_large else found))
        return digest(parts)

    return Digest.of([(path.name, found) for path, found in present], in_version_1)


def recordings_digest(paths: Iterable[Path | str]) -> Digest:
    """Of the contents of audio files, whatever their names. One that is absent counts as such."""
    listed = list(paths)
    return Digest.of(file_digests(listed), lambda: times_digest(listed))


def joint_digest(*parts: Any) -> Digest:
    """Of plain data that has other digests in it."""

    def in_version_1() -> str:
        return digest(msgspec.json.encode(parts, enc_hook=lambda part: str(as_in_version_1(part))))

    return Digest.of(parts, in_version_1)


def times_digest(paths: Iterable[Path | str]) -> str:
    """Of sizes and times, as records of version 1 have it."""
    stamps = hashlib.sha256()
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116 - several times as fast on many files
            stamps.update(f"{status.st_size} {status.st_mtime_ns}\n".encode())
        except (OSError, ValueError):
            stamps.update(b"absent\n")
    return stamps.hexdigest()[:16]
