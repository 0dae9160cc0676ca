"""What a step wrote into a directory, and from which options and inputs."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from steps_py import __version__
from steps_py.files import digest, read_versioned, remove, write_json

FOLDER = ".steps"
# The record of the step that made the directory. Steps that add to it, such as scoring, have records of their own.
MAIN = "main"
VERSION = 1
STAGE_VARIABLE = "STEPS_PY_STAGE"
LARGEST_HASHED_FILE = 64 << 20


@dataclass(frozen=True)
class Record:
    step: str
    options: dict[str, Any]
    inputs: dict[str, str]  # digests by role
    files: list[str] = field(default_factory=list)  # in the order of publication
    finished: bool = False
    command: list[str] = field(default_factory=list)
    seconds: float = 0.0
    stage: str = ""  # of the recipe
    release: str = __version__
    version: int = VERSION

    @property
    def fingerprint(self) -> str:
        return digest([self.step, sorted(self.options.items()), sorted(self.inputs.items())])


def record_file(directory: Path, slot: str) -> Path:
    return directory / FOLDER / f"{slot}.json"


def read_record(directory: Path, slot: str = MAIN) -> Record | None:
    path = record_file(directory, slot)
    return read_versioned(path, Record, VERSION) if path.exists() else None


def read_records(directory: Path) -> dict[str, Record]:
    return {path.stem: read_versioned(path, Record, VERSION) for path in (directory / FOLDER).glob("*.json")}


def withdraw(directory: Path, slot: str, record: Record) -> None:
    """Remove a step's output, starting with what makes it look finished."""
    write_json(record_file(directory, slot), replace(record, finished=False))
    for name in reversed(record.files):
        # A record may come from anywhere; it has no say over files outside its directory.
        if Path(name).name == name and name not in ("", ".."):
            remove(directory / name)
    record_file(directory, slot).unlink()


def content_digest(paths: Iterable[Path]) -> str:
    """For tables and models. Very large files count by their size and time."""
    parts = []
    for path in paths:
        if path.is_file() and path.stat().st_size <= LARGEST_HASHED_FILE:
            with path.open("rb") as stream:
                parts.append((path.name, hashlib.file_digest(stream, "sha256").hexdigest()))
        elif path.exists():
            parts.append((path.name, stamp_digest([path])))
    return digest(parts)


def stamp_digest(paths: Iterable[Path | str]) -> str:
    """For audio and archives, which are too many or too large to read for every check."""
    stamps = hashlib.sha256()
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116 - several times as fast on many files
            stamps.update(f"{status.st_size} {status.st_mtime_ns}\n".encode())
        except (OSError, ValueError):
            stamps.update(b"absent\n")
    return stamps.hexdigest()[:16]
