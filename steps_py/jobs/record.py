"""What a step wrote into a directory, and from which options and inputs."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from steps_py import __version__
from steps_py.files import digest, read_versioned, write_json
from steps_py.jobs.digests import as_in_version_1

FOLDER = ".steps"
# The record of the step that made the directory. Steps that add to it, such as scoring, have records of their own.
MAIN = "main"
VERSION = 2
STAGE_VARIABLE = "STEPS_PY_STAGE"


@dataclass(frozen=True)
class Origin:
    """An input that the output stands or falls with, and where it can be looked at again."""

    kind: str
    path: str  # as seen from the output
    digest: str


@dataclass(frozen=True)
class Record:
    step: str
    options: dict[str, Any]
    inputs: dict[str, str]  # digests by role
    origins: list[Origin] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # files and folders, in the order of publication
    finished: bool = False
    command: list[str] = field(default_factory=list)
    working_directory: str | None = None  # that of the command, as seen from the output
    seconds: float = 0.0
    stage: str = ""  # of the recipe
    release: str = __version__
    version: int = VERSION
    contents: dict[str, str] = field(default_factory=dict)  # the digest of every file; version 1 has none

    @property
    def fingerprint(self) -> str:
        return digest([self.step, sorted(self.options.items()), sorted(self.inputs.items()), self.origins])

    def has_input(self, role: str, now: str) -> bool:
        """Whether the step was made from an input that has this digest now."""
        return self.inputs.get(role) == (as_in_version_1(now) if self.version == 1 else now)

    def has_same_request(self, new: "Record", defaults: Mapping[str, Any]) -> bool:
        """An option that did not exist yet counts as its default, or as not given."""
        if self.step != new.step:
            return False
        for name, value in new.options.items():
            if value != self.options.get(name, defaults.get(name)):
                return False
        if self.version == 1:
            return all(self.has_input(role, new.inputs.get(role, "")) for role in self.inputs)
        return self.inputs == new.inputs and self.origins == new.origins and self.options.keys() <= new.options.keys()

    def write(self, directory: Path, slot: str) -> None:
        write_json(record_file(directory, slot), self)


def relative_path(path: Path, directory: Path) -> str:
    """A way from the directory to the path that holds even where the directory is reached through a link."""
    return os.path.relpath(path.resolve(), directory.resolve())


def record_file(directory: Path, slot: str) -> Path:
    return directory / FOLDER / f"{slot}.json"


def read_record(directory: Path, slot: str = MAIN) -> Record | None:
    path = record_file(directory, slot)
    return read_versioned(path, Record, VERSION) if path.exists() else None


def read_records(directory: Path) -> dict[str, Record]:
    return {path.stem: read_versioned(path, Record, VERSION) for path in (directory / FOLDER).glob("*.json")}
