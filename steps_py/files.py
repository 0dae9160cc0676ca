"""Reading users' text, and writing files so that none is ever seen half written."""

import csv
import hashlib
import io
import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from steps_py.errors import UserError

T = TypeVar("T")

# Kaldi ends a word only at these. Python also does at a no-break space and others, which a word may hold.
WHITE_SPACE = " \t\n\r\f\v"
LARGEST_TEXT_FILE = 4 << 30
LARGEST_SETTINGS_FILE = 1 << 20

_WORD = re.compile(r"\S+", re.ASCII)
_FORMULA = re.compile(r"(?!-[\d.e-]+$)[-+=@\t\r]")


def read_text(path: Path, most_bytes: int = LARGEST_TEXT_FILE) -> str:
    """The text without a byte order mark, and with newlines for any kind of line end."""
    if path.stat().st_size > most_bytes:
        raise UserError(f"{path} is larger than the limit of {most_bytes >> 20} MB. Is it the right file?")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: not UTF-8. Convert the file, for example with iconv -t UTF-8.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise UserError(f"{path}, line {line}: not text, as it has a zero byte. Save the file as UTF-8.")
    return text


def split_words(line: str) -> list[str]:
    """Split at WHITE_SPACE."""
    # The only white space in printable text is the plain space, and str.split is several times as fast.
    return line.split() if line.isprintable() else _WORD.findall(line)


def read_fields(path: Path) -> list[list[str]]:
    """The words of each line that has any."""
    return [fields for line in read_text(path).split("\n") if (fields := split_words(line))]


def read_settings(path: Path) -> list[tuple[int, str]]:
    """The number and the text of each line that has more than a comment."""
    settings = []
    for number, line in enumerate(read_text(path, LARGEST_SETTINGS_FILE).split("\n"), 1):
        if setting := line.partition("#")[0].strip():
            settings.append((number, setting))
    return settings


def format_lines(lines: Iterable[Iterable[object]]) -> str:
    return "".join(" ".join(map(str, fields)) + "\n" for fields in lines)


def write_atomically(path: Path, content: str | bytes) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        return draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def to_json(value: Any) -> bytes:
    return msgspec.json.encode(value, enc_hook=lambda path_or_text: str(os.fspath(path_or_text)))


def from_json(content: bytes, kind: type[T]) -> T:
    return msgspec.json.decode(content, type=kind, dec_hook=lambda path_type, text: path_type(text))


def converted(value: Any, kind: type[T]) -> T:
    """The value as it would be read back from JSON: a dataclass as a dict, or a dict as a dataclass."""
    return from_json(to_json(value), kind)


def format_json(value: Any) -> bytes:
    return msgspec.json.format(to_json(value)) + b"\n"


def write_json(path: Path, value: Any) -> Path:
    return write_atomically(path, format_json(value))


class _Versioned(msgspec.Struct):
    version: int = 0


def read_versioned(path: Path, kind: type[T], version: int) -> T:
    """Read a JSON file of ours whose `version` field is at most `version`."""
    content = path.read_bytes()
    try:
        if from_json(content, _Versioned).version > version:
            raise UserError(f"{path} was written by a later release of steps-py. Upgrade to read it.")
        return from_json(content, kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UserError(f"{path} is damaged ({error}). Delete it and run the step that made it again.") from None


def digest(value: Any) -> str:
    return hashlib.sha256(value if isinstance(value, bytes) else to_json(value)).hexdigest()[:16]


def write_delimited(path: Path, rows: Sequence[Mapping[str, object]]) -> Path:
    """A .csv or .tsv file."""
    return write_atomically(path, format_delimited(rows, "," if path.suffix == ".csv" else "\t"))


def format_delimited(rows: Sequence[Mapping[str, object]], delimiter: str = ",") -> str:
    """A table with a header, in which no text can pass for a spreadsheet formula."""
    text = io.StringIO()
    columns: dict[str, object] = {}  # an ordered set
    for row in rows:
        columns.update(row)
    writer = csv.DictWriter(text, list(columns), delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow({name: f"'{cell}" if _FORMULA.match(str(cell)) else cell for name, cell in row.items()})
    return text.getvalue()
