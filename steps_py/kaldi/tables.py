"""Kaldi's text tables: one `key value` line for each key."""

import re
from collections.abc import Iterable, Mapping
from itertools import repeat
from pathlib import Path

from steps_py.errors import UserError
from steps_py.files import read_text, write_atomically

Table = dict[str, str]


def read_table(path: Path) -> Table:
    """Read a table in any order and with any line ends. A key may repeat only with the same value."""
    lines = read_text(path).rstrip().split("\n")
    try:
        table = dict(map(str.split, map(str.rstrip, lines), repeat(None), repeat(1)))
        if len(table) == len(lines):
            return table
    except ValueError:  # a blank line, or a key without a value
        pass
    table = {}
    for number, line in enumerate(lines, 1):
        if fields := line.strip().split(None, 1):
            value = fields[1] if len(fields) > 1 else ""
            if table.setdefault(fields[0], value) != value:
                raise UserError(f"{path}, line {number}: {fields[0]} is there twice, with different values. Keep one.")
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


def format_seconds(seconds: float) -> str:
    """Precise to the sample at any common rate."""
    return f"{seconds:.7f}".rstrip("0").rstrip(".")


def select(table: Mapping[str, str], keys: Iterable[str]) -> Table:
    return {key: table[key] for key in keys if key in table}
