"""Finding the recordings in a user's folder, each of them once, and knowing what else is there."""

# ruff: noqa: PTH110, PTH112, PTH113 - os.path answers False where pathlib raises for lack of permission

import os
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import some
from steps_py.kaldi.file_names import readable

# These only say which files to try. The format is always told from the content.
AUDIO_SUFFIXES = (
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".sph", ".wv1", ".aif", ".aiff", ".aifc", ".au", ".caf"),
    *(".mp3", ".mp2", ".mpga", ".m4a", ".m4b", ".m4r", ".aac", ".ogg", ".oga", ".opus", ".spx", ".weba", ".mka"),
    *(".amr", ".awb", ".3ga", ".wma", ".ac3", ".wv", ".ape", ".qta"),
    *(".mp4", ".m4v", ".mov", ".webm", ".mkv", ".3gp", ".3gpp", ".3g2", ".avi", ".wmv", ".asf", ".flv", ".ogv"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
)
_MOST_NAMES_SHOWN = 20


@dataclass
class AudioFolder:
    recordings: list[Path] = field(default_factory=list)
    other_files: list[Path] = field(default_factory=list)
    repeats: list[Path] = field(default_factory=list)  # links to what is listed under another name
    unreadable: list[str] = field(default_factory=list)  # for each file or folder, its name and the cause

    def warn_of_skipped(self, expected: Collection[Path] = ()) -> None:
        """Name what was passed over, but for the `expected` files, which the caller has a use for."""
        if others := [path for path in self.other_files if path not in expected]:
            warn(f"left out {count_files(others, 'that are hidden, or not named as audio or video is')}")
        if self.repeats:
            warn(f"left out {count_files(self.repeats, 'that link to a folder above, or to what is already taken')}")


def count_files(paths: Collection[Path], which: str) -> str:
    return f"{len(paths)} file(s) {which}: {some(map(readable, paths), _MOST_NAMES_SHOWN)}"


def scan_audio_folder(root: Path) -> AudioFolder:
    """Look at any depth. Links are followed last, so that a recording keeps its own name where it has one."""
    scan = _Scan()
    scan.take_folder(root, os.path.realpath(root))
    while scan.links:
        link = scan.links.popleft()
        target = os.path.realpath(link)
        if _holds_any(target, [root, link.parent]):
            scan.found.repeats.append(link)
        else:
            scan.take(link, target)
    scan.found.recordings.sort()
    return scan.found


def _holds_any(folder: str, paths: Iterable[Path]) -> bool:
    return os.path.isdir(folder) and any(path.resolve().is_relative_to(folder) for path in paths)


class _Scan:
    def __init__(self) -> None:
        self.found = AudioFolder()
        self.links: deque[Path] = deque()
        self._taken: set[str] = set()  # real paths

    def take(self, path: Path, real_path: str) -> None:
        is_folder = os.path.isdir(real_path)
        is_named_as_audio = path.name.lower().endswith(AUDIO_SUFFIXES)
        if real_path in self._taken:
            self.found.repeats.append(path)
        elif path.name.startswith("."):
            # macOS puts a `._` file with the same extension beside each file that it copies.
            if is_named_as_audio and not path.name.startswith("._"):
                self.found.other_files.append(path)
        elif is_folder:
            self.take_folder(path, real_path)
        elif not is_named_as_audio and os.path.exists(real_path):
            self.found.other_files.append(path)
        elif os.path.isfile(real_path) and os.access(real_path, os.R_OK):
            self._taken.add(real_path)
            self.found.recordings.append(path)
        else:
            self.found.unreadable.append(f"{readable(path)} is a broken link, or no file that you may read")

    def take_folder(self, folder: Path, real_path: str) -> None:
        self._taken.add(real_path)
        try:
            entries = sorted(os.scandir(real_path), key=lambda entry: entry.name)
        except OSError as error:
            self.found.unreadable.append(f"{readable(folder)} cannot be listed ({error.strerror})")
            return
        for entry in entries:
            if entry.is_symlink():
                self.links.append(folder / entry.name)
            else:
                self.take(folder / entry.name, entry.path)
