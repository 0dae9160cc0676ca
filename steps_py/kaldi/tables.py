"""Kaldi's text tables: one `key value` line for each key."""

import contextlib
import re
from collections.abc import Iterable, Mapping
from itertools import repeat
from pathlib import Path
from typing import TypeVar

from steps_py.errors import UserError
from steps_py.files import WHITE_SPACE, read_text, write_atomically

T = TypeVar("T")
Table = dict[str, str]

# Python's string methods take these for white space, and Kaldi does not.
_OTHER_SPACES = (
    "\x1c\x1d\x1e\x1f\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
_ENTRY = re.compile(r"(\S+)\s*(.*)", re.ASCII)


def read_table(path: Path) -> Table:
    """Read a table in any order and with any line ends. A key may repeat only with the same value."""
    text = read_text(path)
    lines = text.rstrip(WHITE_SPACE).split("\n")
    if not any(space in text for space in _OTHER_SPACES):
        # Nearly every table has a new key and a value on each line, and is read without a loop in Python.
        with contextlib.suppress(ValueError):
            table = dict(map(str.split, map(str.rstrip, lines), repeat(None), repeat(1)))
            if len(table) == len(lines):
                return table
    table = {}
    for number, line in enumerate(lines, 1):
        if entry := _ENTRY.match(line.strip(WHITE_SPACE)):
            key, value = entry.groups()
            if table.setdefault(key, value) != value:
                raise UserError(f"{path}, line {number}: {key} is there twice, with different values. Keep one.")
    return table


def format_table(table: Mapping[str, object]) -> str:
    # Python orders strings by code point, which is the byte order of their UTF-8.
    return "".join([f"{key} {table[key]}\n" for key in sorted(table)])


def write_table(path: Path, table: Mapping[str, object]) -> Path:
    return write_atomically(path, format_table(table))


def read_symbols(path: Path) -> dict[str, int]:
    try:
        return {symbol: int(number) for symbol, number in read_table(path).items()}
    except ValueError:
        raise UserError(f"{path} is not a symbol table: each line must be a symbol and a whole number.") from None


def read_scp(path: Path, folder: Path) -> Table:
    """Read an scp file whose archives are named relative to `folder`.

    Kaldi cannot take a comma in the paths of `ark,scp:`, so we always run it in the folder that it writes to.
    """
    return {key: f"{folder}/{location}" for key, location in read_table(path).items()}


def archive_of(location: str) -> str:
    """The file in an scp entry such as `raw.ark:123[0:9]`."""
    return re.sub(r":\d+(\[[\d:,]*\])?$", "", location)


def with_absolute_paths(table: Mapping[str, str]) -> Table:
    """An scp table for programs that run in another directory. Commands stay as they are."""
    here = Path.cwd()
    absolute = {}
    for key, location in table.items():
        is_relative = not location.startswith("/") and not location.endswith("|")
        absolute[key] = f"{here}/{location}" if is_relative else location
    return absolute


def format_seconds(seconds: float) -> str:
    """Precise to the sample at any common rate."""
    return f"{seconds:.7f}".rstrip("0").rstrip(".")


def select(table: Mapping[str, str], keys: Iterable[str]) -> Table:
    return {key: table[key] for key in keys if key in table}


def merge_tables(tables: Iterable[Mapping[str, T]]) -> dict[str, T]:
    """Where a key repeats, the last table's value counts."""
    merged: dict[str, T] = {}
    for table in tables:
        merged.update(table)
    return merged
