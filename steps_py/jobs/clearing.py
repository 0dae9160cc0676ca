"""The one rule for making room: a file is destroyed only if we wrote it and nobody has changed it since.

Any other file that is in the way moves to `.backup/`. Every deletion and overwrite of an output goes through here.
"""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, some
from steps_py.files import digest
from steps_py.jobs.file_digests import file_digests

BACKUP = ".backup"
# What was written: for each file or link, by its path within the directory, its digest.
Contents = dict[str, str]


def files_under(directory: Path) -> Iterator[str]:
    """The paths of all files and links, within the directory. Links to folders are not followed."""
    with os.scandir(directory) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from (f"{entry.name}/{name}" for name in files_under(Path(entry.path)))
            else:
                yield entry.name


def contents_of(directory: Path, names: Iterable[str]) -> Contents:
    """The digests of those of the named files and links that exist."""
    contents = {}
    files = {}
    for name in names:
        path = f"{directory}/{name}"
        if os.path.islink(path):  # noqa: PTH114 - several times as fast on many files
            contents[name] = digest(["link", os.fsencode(os.readlink(path)).hex()])  # noqa: PTH115
        else:
            files[name] = path
    for name, found in zip(files, file_digests(list(files.values())), strict=True):
        if found:
            contents[name] = found[:16]
    return contents


class Clearing:
    """Makes room in one directory. `inputs` must stay where they are, since the step is about to read them."""

    def __init__(self, directory: Path, inputs: Iterable[Path | str] = ()) -> None:
        self.directory = directory
        self._inputs = inputs
        self._backup: Path | None = None

    def holds_input(self, name: str) -> bool:
        """Whether this file or folder is an input, or has one in it."""
        return name in self._names_with_inputs

    def protect_inputs(self, names: Iterable[str]) -> None:
        for name in names:
            # The name "." stands for an input that is the directory itself.
            if source := self._names_with_inputs.get(name) or self._names_with_inputs.get("."):
                raise UserError(
                    f"writing {self.directory} would destroy the input {source}. Choose another output directory."
                )

    def clear(self, names: Iterable[str], written: Mapping[str, str]) -> None:
        """Delete, in this order, those of the named files that are as `written` has them; set the others aside."""
        present = [name for name in names if self._is_inside(name) and os.path.lexists(self.directory / name)]
        self.protect_inputs(present)
        now = contents_of(self.directory, (name for name in present if name in written))
        set_aside = []
        for name in present:
            path = self.directory / name
            if name in now and now[name] == written[name]:
                path.unlink()
            elif os.path.lexists(path):  # it may have gone with its folder
                path.rename(self._place_in_backup(name))
                set_aside.append(name)
        self._remove_empty_folders(present)
        if set_aside:
            cause = "came from elsewhere or had been changed"
            warn(f"{some(set_aside)} in {self.directory} {cause}; moved to {self._backup}")

    def copy_to_backup(self, name: str) -> Path:
        """For a file that is about to be rewritten in place. Returns the backup folder."""
        shutil.copy2(self.directory / name, self._place_in_backup(name))
        assert self._backup
        return self._backup

    def _place_in_backup(self, name: str) -> Path:
        if self._backup is None or os.path.lexists(self._backup / name):
            number = 1
            while os.path.lexists(self.directory / BACKUP / str(number)):
                number += 1
            self._backup = self.directory / BACKUP / str(number)
        (self._backup / name).parent.mkdir(parents=True, exist_ok=True)
        return self._backup / name

    def _is_inside(self, name: str) -> bool:
        """A record may come from anywhere, so it has no say over what lies outside, or behind a link."""
        parts = name.split("/")
        if not {"", ".", "..", BACKUP}.isdisjoint(parts) or "\0" in name:
            return False
        return not any(self.directory.joinpath(*parts[:depth]).is_symlink() for depth in range(1, len(parts)))

    def _remove_empty_folders(self, names: list[str]) -> None:
        folders: set[str] = set()
        for parent in {name.rpartition("/")[0] for name in names}:
            folders.update(_with_parents(parent))
        for folder in sorted(folders, reverse=True):
            with suppress(OSError):  # something is left in it
                (self.directory / folder).rmdir()

    @cached_property
    def _names_with_inputs(self) -> dict[str, Path | str]:
        """The inputs that lie in the directory, by their own names there and by those of their folders."""
        real_directory = self.directory.resolve()
        real_folders: dict[str, str] = {}
        names: dict[str, Path | str] = {}
        for source in self._inputs:
            folder, own_name = os.path.split(source)
            if folder not in real_folders:
                real_folders[folder] = os.path.realpath(folder)
            # Neither the link that an input is given by, nor the file behind it, may go.
            places = [os.path.abspath(source), os.path.normpath(f"{real_folders[folder]}/{own_name}")]  # noqa: PTH100
            if os.path.islink(source):  # noqa: PTH114
                places.append(os.path.realpath(source))
            for place in places:
                for base in (str(real_directory), str(self.directory)):
                    if place == base:
                        names["."] = source
                    elif place.startswith(f"{base}/"):
                        names.update(dict.fromkeys(_with_parents(place.removeprefix(f"{base}/")), source))
        return names


def _with_parents(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition("/")[0]
