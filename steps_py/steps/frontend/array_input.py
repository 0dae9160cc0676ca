"""The ways in which people store one file for each channel, all brought to one list of files for each recording."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from steps_py.errors import UserError, some
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.sources import CHANNEL_SEPARATOR, CONTEXT_TABLE
from steps_py.kaldi.tables import Table

# As in F01_050C0101_PED.CH5_REAL.
_CHANNEL_TAG = re.compile(r"[._-]CH(\d+)(?=$|[._-])", re.IGNORECASE)


def open_array_data(directories: Sequence[Path]) -> DataDir:
    """One directory, or one for each channel. The first channel's tables stand for all."""
    data, *others = map(DataDir, directories)
    audio = {key: _listed_files(location) for key, location in data["wav.scp"].items()}
    if others:
        for other in others:
            if differing := set(audio).symmetric_difference(other["wav.scp"]):
                raise UserError(f"{data.path} and {other.path} do not both have {some(sorted(differing))} in wav.scp.")
            for key, location in other["wav.scp"].items():
                audio[key].append(location)
        return data.with_tables({"wav.scp": _joined(audio), CONTEXT_TABLE: {}})
    tagged: dict[str, list[tuple[int, str]]] = {}
    for key, location in data["wav.scp"].items():
        if tag := _CHANNEL_TAG.search(key):
            tagged.setdefault(_untagged(key), []).append((int(tag[1]), location))
    if all(len(files) == 1 for files in tagged.values()):
        return data.with_tables({"wav.scp": _joined(audio)})
    audio = {key: files for key, files in audio.items() if not _CHANNEL_TAG.search(key)}
    for key, files in tagged.items():
        audio[key] = [location for _, location in sorted(files)]
    return data.with_tables(_without_tags(data) | {"wav.scp": _joined(audio), CONTEXT_TABLE: {}})


def _listed_files(location: str) -> list[str]:
    """Several paths on one line, unless it is one path with spaces in it."""
    paths = location.split()
    is_list = len(paths) > 1 and not location.endswith("|") and not os.path.exists(location)  # noqa: PTH110
    return paths if is_list and any(Path(path).is_file() for path in paths) else [location]


def _joined(audio: dict[str, list[str]]) -> Table:
    return {key: CHANNEL_SEPARATOR.join(files) for key, files in audio.items()}


def _untagged(text: str) -> str:
    return _CHANNEL_TAG.sub("", text)


def _without_tags(data: DataDir) -> dict[str, Table]:
    tables: dict[str, Table] = {}
    for name in data.scopes:
        tables[name] = {}
        for key, value in sorted(data[name].items()):
            if name in ("utt2spk", "utt2uniq", "segments"):  # their first field is an id
                fields = value.split()
                value = " ".join([_untagged(fields[0]), *fields[1:]]) if fields else ""
            tables[name].setdefault(_untagged(key), value)
    return tables
