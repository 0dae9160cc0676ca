"""The way from audio to words, as data. Directories carry the part of it that made them.

In memory the paths of a chain are absolute. `steps_py.recognition` builds and runs what it describes.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from steps_py.errors import UserError
from steps_py.files import converted, read_versioned, write_json
from steps_py.jobs.file_digests import file_digests

FILE = "chain.json"
VERSION = 2
_DIGEST_LENGTH = 16
# Options of make-feats that say how audio is read and features are stored. A model takes features with any.
READING_OPTIONS = ("channel", "dither", "allow_downsample", "allow_upsample", "compress")


@dataclass(frozen=True)
class Setting:
    """The weights that make a lattice's costs into those of its words."""

    lm_weight: int
    penalty: float

    @property
    def wer_file(self) -> str:
        return f"wer_{self.lm_weight}_{self.penalty}"


@dataclass(frozen=True)
class Stage:
    name: str
    options: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # paths by role
    digests: dict[str, str] = field(default_factory=dict)  # of those files, when the stage was used
    inputs: "list[Chain]" = field(default_factory=list)  # other chains whose results the stage takes

    @staticmethod
    def of(
        name: str, options: Any = None, files: Mapping[str, Path] | None = None, inputs: "Sequence[Chain]" = ()
    ) -> "Stage":
        """`options` is a dataclass or a dict. Files that do not exist are left out."""
        paths = {}
        digests = {}
        given = files or {}
        for (role, path), found in zip(given.items(), file_digests(list(given.values())), strict=True):
            if found:
                # A file that is a link keeps its own name and neighbours.
                paths[role] = str(path.parent.resolve() / path.name)
                digests[role] = found[:_DIGEST_LENGTH]
        return Stage(name, converted(options or {}, dict), paths, digests, list(inputs))

    def as_incomplete(self) -> "Stage":
        """For a stage of which version 1 wrote down enough to compare it, but too little to run it."""
        return replace(self, options=self.options | {"incomplete": True})

    @property
    def is_incomplete(self) -> bool:
        return bool(self.options.get("incomplete"))


@dataclass(frozen=True)
class Chain:
    audio: list[Stage] = field(default_factory=list)  # front ends
    features: list[Stage] = field(default_factory=list)  # side by side; empty if another tool made them
    feature_stages: list[Stage] = field(default_factory=list)
    adaptation: list[Stage] = field(default_factory=list)  # what finds a transform of each speaker's features
    scorer: Stage | None = None
    decoder: Stage | None = None
    passes: list[Stage] = field(default_factory=list)  # from lattices to lattices
    setting: Setting | None = None
    version: int = VERSION

    def write(self, folder: Path, seen_from: Path | None = None) -> None:
        """With `seen_from`, paths are written relative to that directory, so that they survive a move."""
        chain = self.relative_to(seen_from) if seen_from else self
        write_json(folder / FILE, replace(chain, version=VERSION))

    def relative_to(self, directory: Path) -> "Chain":
        base = directory.resolve()
        return self.with_paths(lambda path: os.path.relpath(base / path, base))

    def with_paths(self, change: Callable[[str], str]) -> "Chain":
        def with_new_files(stage: Stage) -> Stage:
            return replace(stage, files={role: change(path) for role, path in stage.files.items()})

        return self.with_stages(with_new_files)

    def with_stages(self, change: Callable[[Stage], Stage]) -> "Chain":
        """With every stage changed, those of the inputs too."""

        def changed(stage: Stage) -> Stage:
            return change(replace(stage, inputs=[chain.with_stages(change) for chain in stage.inputs]))

        return replace(
            self,
            audio=[changed(stage) for stage in self.audio],
            features=[changed(stage) for stage in self.features],
            feature_stages=[changed(stage) for stage in self.feature_stages],
            adaptation=[changed(stage) for stage in self.adaptation],
            scorer=changed(self.scorer) if self.scorer else None,
            decoder=changed(self.decoder) if self.decoder else None,
            passes=[changed(stage) for stage in self.passes],
        )

    def all_stages(self) -> Iterator[Stage]:
        """Its own, and those of the chains that they take."""
        before_scorer = [*self.audio, *self.features, *self.feature_stages, *self.adaptation]
        for stage in [*before_scorer, self.scorer, self.decoder, *self.passes]:
            if stage is None:
                continue
            yield stage
            for chain in stage.inputs:
                yield from chain.all_stages()

    def changed_files(self) -> list[str]:
        """The files that are no longer what the stages were used with. Those that are gone are not among them."""
        expected = set()
        for stage in self.all_stages():
            for role, path in stage.files.items():
                if role in stage.digests:
                    expected.add((path, stage.digests[role]))
        listed = sorted(expected)
        changed = []
        for (path, recorded), current in zip(listed, file_digests([path for path, _ in listed]), strict=True):
            if current and not current.startswith(recorded):
                changed.append(path)
        return changed


def read_chain(directory: Path) -> Chain:
    if not (directory / FILE).exists():
        return Chain()
    chain = read_versioned(directory / FILE, Chain, VERSION)
    if chain.version == 1:
        chain = _from_version_1(chain)
    base = directory.resolve()
    return chain.with_paths(lambda path: os.path.normpath(base / path))


def _from_version_1(chain: Chain) -> Chain:
    """Only the stages up to the features are converted. The version stays 1, and `chain_of_decode` does the rest."""
    stages = []
    for stage in chain.feature_stages:
        if stage.name == "compensate" and chain.features:
            stage = replace(stage, options=stage.options | {"features": converted(chain.features[0], dict)})
        stages.append(stage)
    audio = [with_dictionary_files(stage) for stage in chain.audio]
    return replace(chain, audio=audio, features=_features_of_version_1(chain.features), feature_stages=stages)


def _features_of_version_1(features: list[Stage]) -> list[Stage]:
    """Version 1 left out the front ends and the compensation of pasted streams, and all that came before a network."""
    if len(features) > 1:
        return [Stage("paste", inputs=[Chain(features=[stream]) for stream in features]).as_incomplete()]
    return [stage.as_incomplete() if stage.name in ("nnet", "tandem") else stage for stage in features]


def with_dictionary_files(stage: Stage) -> Stage:
    """Version 1 named the folder of an exemplar dictionary in the options, where a stage now lists its files."""
    if not isinstance(stage.options.get("dictionary"), str):
        return stage
    options = dict(stage.options)
    folder = Path(options.pop("dictionary"))
    files = {path.stem: str(path) for path in [folder / "exemplars.json", *sorted(folder.glob("*.npy"))]}
    return replace(stage, options=options, files=files)


def streams_of(features: list[Stage]) -> list[Stage]:
    """The features that stand side by side, with pasted ones taken apart. Empty if any is of unknown origin."""
    streams = []
    for stage in features:
        if stage.name != "paste":
            streams.append(stage)
            continue
        for chain in stage.inputs:
            pasted = streams_of(chain.features)
            if not pasted:
                return []
            streams += pasted
    return streams


def check_same_features(first: list[Stage], first_name: object, second: list[Stage], second_name: object) -> None:
    """Features of unknown origin pass."""
    first = streams_of(first)
    second = streams_of(second)
    if not first or not second:
        return
    differences = []
    first_types = ",".join(stage.name for stage in first)
    second_types = ",".join(stage.name for stage in second)
    if first_types != second_types:
        differences.append(f"--type {first_types} against {second_types}")
    for number, (one, other) in enumerate(zip(first, second, strict=False), 1):
        place = f" in stream {number}" if len(first) > 1 else ""
        for name, value in one.options.items():
            if name not in READING_OPTIONS and other.options.get(name, value) != value:
                differences.append(f"--{name.replace('_', '-')} {value} against {other.options[name]}{place}")
    if differences:
        raise UserError(
            f"the features of {first_name} differ from those of {second_name}: {'; '.join(differences)}. "
            "Run make-feats with the same options for both."
        )
