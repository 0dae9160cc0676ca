"""File names of any spelling or encoding, made fit for Kaldi's tables, which are UTF-8 and split at white space."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote_to_bytes

from steps_py.files import digest

_URI_START = "file://"
# Kaldi would take these for a command, an offset into an archive, or the end of the line.
_MISLEADING = re.compile(r"\||:\d+$|\s$")


def readable(name: str | Path) -> str:
    r"""The name as one line of text. Control characters and bytes that are not UTF-8 are spelt out, as in `\xe8`."""
    text = os.fsencode(name).decode(errors="backslashreplace")
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: f"\\x{ord(match[0]):02x}", text)


def is_utf8(path: Path) -> bool:
    return os.fsencode(path).decode(errors="ignore") == str(path)


def location_of(path: Path) -> str:
    """What `Recording` opens a file by: its absolute path, or a URI if a line of wav.scp could not hold that."""
    text = str(path.absolute())
    if readable(text) == text and not _MISLEADING.search(text):
        return text
    return path.absolute().as_uri()


def path_of(location: str) -> Path:
    """The reverse of `location_of`."""
    if location.startswith(_URI_START):
        return Path(os.fsdecode(unquote_to_bytes(location.removeprefix(_URI_START))))
    return Path(location)


def plain_id(name: str, punctuation: str) -> str:
    """The name with an underscore for all but its letters, their marks, its digits and the given punctuation."""

    def replacement(match: re.Match[str]) -> str:
        is_mark = unicodedata.category(match[0]).startswith("M")  # such as the vowel signs of Hindi
        return match[0] if is_mark or match[0] in punctuation else "_"

    return re.sub(r"\W", replacement, unicodedata.normalize("NFC", readable(name)))


def distinct_ids(proposed: Mapping[str, str]) -> dict[str, str]:
    """An id for each name. Where names would share one, those that differ from it get their digest added."""
    counts = Counter(proposed.values())
    ids = {}
    for name, key in proposed.items():
        if counts[key] == 1 or name == key:
            ids[name] = key
        else:
            ids[name] = f"{key}_{digest(os.fsencode(name))[:8]}"
    return ids
