"""The way from audio to words, as data. Directories carry the part of it that made them."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from steps_py.errors import UserError
from steps_py.files import from_json, read_versioned, to_json, write_json

FILE = "chain.json"
VERSION = 1


@dataclass(frozen=True)
class Stage:
    name: str
    options: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # by role, relative to the directory that holds the chain

    @staticmethod
    def of(name: str, options: Any) -> "Stage":
        return Stage(name, from_json(to_json(options), dict))


@dataclass(frozen=True)
class Chain:
    audio: list[Stage] = field(default_factory=list)
    features: list[Stage] = field(default_factory=list)  # one for each stream; empty if another tool made them
    feature_stages: list[Stage] = field(default_factory=list)
    scorer: Stage | None = None
    adaptation: list[Stage] = field(default_factory=list)
    decoder: Stage | None = None
    version: int = VERSION

    def write(self, directory: Path) -> None:
        write_json(directory / FILE, self)

    def moved(self, source: Path, target: Path) -> "Chain":
        """This chain of `source`, with its paths as they are seen from `target`."""

        def move(stage: Stage) -> Stage:
            return replace(stage, files={role: os.path.relpath(source / n, target) for role, n in stage.files.items()})

        return replace(
            self,
            audio=[*map(move, self.audio)],
            features=[*map(move, self.features)],
            feature_stages=[*map(move, self.feature_stages)],
            scorer=self.scorer and move(self.scorer),
            adaptation=[*map(move, self.adaptation)],
        )


def read_chain(directory: Path) -> Chain:
    return read_versioned(directory / FILE, Chain, VERSION) if (directory / FILE).exists() else Chain()


def check_same_features(first: list[Stage], first_name: object, second: list[Stage], second_name: object) -> None:
    """Features of unknown origin pass."""
    if not first or not second:
        return
    ours, theirs = ([stage.name for stage in streams] for streams in (first, second))
    differences = [f"--type {','.join(ours)} against {','.join(theirs)}"] if ours != theirs else []
    for number, (one, other) in enumerate(zip(first, second, strict=False), 1):
        place = f" in stream {number}" if len(first) > 1 else ""
        differences += [
            f"--{name.replace('_', '-')} {value} against {other.options[name]}{place}"
            for name, value in one.options.items()
            if other.options.get(name, value) != value
        ]
    if details := "; ".join(differences):
        raise UserError(
            f"the features of {first_name} differ from those of {second_name}: {details}. "
            "Run make-feats with the same options for both."
        )
