"""Which recording a transcript belongs to, however its name is spelt."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from steps_py.errors import UserError, some
from steps_py.kaldi.audio_folder import AUDIO_SUFFIXES
from steps_py.kaldi.file_names import is_utf8, readable

_SIDE_SUFFIXES = (".lab", ".txt")  # of two beside one recording, the later counts

Index = dict[str, set[Path]]


class RecordingNames:
    """Finds recordings by their name or their path, with or without the extension."""

    def __init__(self, root: Path, files: Sequence[Path]) -> None:
        self.root = root
        self.files = files
        self._exact = self._index(files)

    def find(self, name: str) -> list[Path]:
        """The closest matches: several if the name is ambiguous."""
        for spelling in self._spellings(name):
            if found := self._look_up(spelling):
                return sorted(found)
        return []

    def _spellings(self, name: str) -> Iterator[str]:
        """A table may have been written in another folder, or before its audio was converted."""
        yield name
        _, is_under_root, inner = f"/{name}".replace("\\", "/").rpartition(f"/{self.root.name}/")
        if is_under_root:
            name = inner
            yield name
        if name.lower().endswith(AUDIO_SUFFIXES):
            yield name.rpartition(".")[0]

    def _look_up(self, name: str) -> set[Path]:
        return (
            self._exact.get(name)
            or self._composed.get(_composed(name))
            or self._folded.get(_folded(name))
            or self._legacy.get(_ascii_part(name), set())
        )

    @cached_property
    def _composed(self) -> Index:
        return _respelt(self._exact, _composed)

    @cached_property
    def _folded(self) -> Index:
        return _respelt(self._exact, _folded)

    @cached_property
    def _legacy(self) -> Index:
        """Of a name in an unknown 8-bit encoding, only the ASCII letters and the places of the others are known."""
        return _respelt(self._index(path for path in self.files if not is_utf8(path)), _ascii_part)

    def _index(self, files: Iterable[Path]) -> Index:
        index: Index = {}
        for path in files:
            relative = str(path.relative_to(self.root))
            for name in (path.stem, path.name, relative, relative.removesuffix(path.suffix), str(path)):
                index.setdefault(name, set()).add(path)
        return index


def _respelt(index: Index, spelling: Callable[[str], str]) -> Index:
    respelt: Index = {}
    for name, paths in index.items():
        key = spelling(name)
        respelt[key] = respelt[key] | paths if key in respelt else paths
    return respelt


def _composed(name: str) -> str:
    """macOS stores an accent apart from its letter, and Windows separates folders by backslashes."""
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")


def _folded(name: str) -> str:
    return _composed(name).casefold()


def _ascii_part(name: str) -> str:
    return _composed(name).encode("ascii", "replace").decode().lower()


def match_transcripts(
    transcripts: Path, rows: Iterable[tuple[int, str, str]], names: RecordingNames
) -> tuple[dict[Path, str], list[str]]:
    """From rows of (line number, name, words): each recording's words, and the names that fit no recording."""
    texts: dict[Path, str] = {}
    unmatched = []
    for number, name, words in rows:
        paths = names.find(name)
        place = f"{transcripts}, line {number}"
        if not paths:
            unmatched.append(name)
        elif len(paths) > 1:
            raise UserError(f"{place}: {name} could be {some(map(readable, paths))}. Give its path.")
        elif texts.setdefault(paths[0], words).split() != words.split():
            raise UserError(f"{place}: {name} already has another transcript. Keep one.")
    if not texts:
        example = readable(names.files[0].stem)
        raise UserError(
            f"no line of {transcripts} starts with the name of an audio file, such as `{example} WORDS`, "
            f"and no column has such names. Names are those under {readable(names.root)}; "
            "put a tab after one that has spaces."
        )
    return texts, unmatched


def find_side_files(recordings: Sequence[Path], other_files: Sequence[Path]) -> dict[Path, Path]:
    """The transcript beside each recording that has one: a.txt, a.lab or a.wav.txt for a.wav."""
    exact: dict[str, Path] = {}
    for suffix in _SIDE_SUFFIXES:
        exact |= {_without_suffix(path): path for path in other_files if path.suffix.lower() == suffix}
    # A transcript that is named exactly as one recording is not also that of another.
    stems = {_without_suffix(path) for path in recordings}
    loose = {_folded(name): path for name, path in exact.items() if name not in stems}
    side_files = {}
    for path in recordings:
        stem = _without_suffix(path)
        if side_file := exact.get(stem) or loose.get(_folded(stem)) or exact.get(str(path)):
            side_files[path] = side_file
    return side_files


def _without_suffix(path: Path) -> str:
    return str(path).removesuffix(path.suffix)
