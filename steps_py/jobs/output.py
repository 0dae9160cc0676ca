"""A step's output directory: whether it is still whole, how it is withdrawn, and how a new one takes its place."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from steps_py.jobs.clearing import Clearing, contents_of, files_under
from steps_py.jobs.record import MAIN, Record, read_records, record_file


@dataclass(frozen=True)
class StepOutput:
    """Where a step writes, and what it must know to do so safely."""

    directory: Path
    marker: str  # the file that makes the output look finished; it is published last
    # Patterns of files that would mislead if another tool left them there. One with a slash stands for its folder.
    stale: Sequence[str] = ()
    slot: str = MAIN
    sources: Iterable[Path | str] = ()  # inputs that replacing the output must not destroy
    # Patterns of tables that users may correct. A correction stays until the step's inputs or options change.
    correctable: Sequence[str] = ()

    @cached_property
    def _clearing(self) -> Clearing:
        return Clearing(self.directory.absolute(), self.sources)

    def changes(self, record: Record) -> tuple[list[str], list[str]]:
        """The files that are gone or damaged, and those that the user has corrected."""
        damaged = [name for name in record.files if not os.path.lexists(self.directory / name)]
        corrected = []
        now = contents_of(self.directory, record.contents)
        for name, written in record.contents.items():
            if now.get(name) == written:
                continue
            is_table = "/" not in name and any(fnmatchcase(name, pattern) for pattern in self.correctable)
            if is_table and name in now:
                corrected.append(name)
            else:
                damaged.append(name)
        if corrected:
            # What a later step of ours has replaced, as make-feats does feats.scp, is no correction.
            for slot, other in read_records(self.directory).items():
                if slot != self.slot:
                    corrected = [name for name in corrected if name not in other.contents]
        return damaged, corrected

    def withdraw(self, step: str) -> None:
        """Take away the old output, what later steps added to it, and whatever would pass for a part of the new one."""
        directory = self.directory.absolute()
        old = {slot: record for slot, record in read_records(directory).items() if self.slot in (slot, MAIN)}
        clearing = self._clearing

        written: dict[str, str] = {}
        names: list[str] = []
        for record in sorted(old.values(), key=lambda record: record is not old.get(self.slot)):
            written |= record.contents
            names += reversed(record.contents or record.files)
        if self.slot in old and old[self.slot].step != step:
            written = {}  # another step's work, and perhaps the wrong directory
        names += misleading_names(directory, [self.marker, *self.stale], clearing, written)
        names = sorted(dict.fromkeys(names), key=lambda name: name.partition("/")[0] != self.marker)
        clearing.protect_inputs(name for name in names if os.path.lexists(directory / name))

        for slot, record in old.items():
            replace(record, finished=False).write(directory, slot)
        clearing.clear(names, written)
        for slot in old:
            record_file(directory, slot).unlink()

    def publish(self, staging: Path, record: Record) -> None:
        directory = self.directory.absolute()
        names = sorted((path.name for path in staging.iterdir()), key=lambda name: (name == self.marker, name))
        moves = list(_moves(staging, directory, names))
        self._clearing.clear(moves, written={})

        files = sorted(files_under(staging), key=lambda name: (name.partition("/")[0] == self.marker, name))
        contents = contents_of(staging, files)
        record = replace(record, files=names, contents={name: contents[name] for name in files})
        record.write(directory, self.slot)
        for name in moves:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).rename(directory / name)
        replace(record, finished=True).write(directory, self.slot)


def misleading_names(
    directory: Path, patterns: Sequence[str], clearing: Clearing, written: dict[str, str]
) -> list[str]:
    """A folder that is merely named like one of Kaldi's files stays, and so does one that holds an input."""
    names = []
    for pattern in patterns:
        for path in sorted(directory.glob(pattern)):
            name = path.relative_to(directory).as_posix()
            folder, slash, _ = name.partition("/")
            if name in written or path.is_dir():
                continue
            if not slash:
                names.append(name)
            elif not clearing.holds_input(folder):
                names.append(folder)
    return names


def _moves(staging: Path, directory: Path, names: Iterable[str]) -> Iterator[str]:
    """A folder goes as a whole, unless there is one of its name already, whose other files then stay."""
    for name in names:
        if all(path.is_dir() and not path.is_symlink() for path in (staging / name, directory / name)):
            yield from _moves(staging, directory, [f"{name}/{path.name}" for path in (staging / name).iterdir()])
        else:
            yield name
