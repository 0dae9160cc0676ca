"""Reading a pronouncing dictionary as CMUdict, the Montreal Forced Aligner or Kaldi distributes it."""

import csv
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from steps_py.errors import UserError
from steps_py.kaldi.dictionary import RESERVED_WORDS, Pronunciation
from steps_py.text.streams import MAX_LINE_BYTES, not_utf8, numbered_lines

_VARIANT_NUMBER = re.compile(r"(?<=.)\(\d+\)$")
_COMMENT = re.compile(r";;;|;;\s|//\s|##|#\s|#$")  # CMUdict also has the words ;SEMI-COLON and #HASH-MARK
_FRACTION = re.compile(r"-?(\d*\.\d+|\d+,\d+|\d+\.|\d+(?=e))(e[-+]?\d+)?", re.IGNORECASE)
_NUMBER = re.compile(rf"{_FRACTION.pattern}|\d+", re.IGNORECASE)
# By the delimiter: a word, which may be quoted, and the start of the next cell.
_SPREADSHEET_STARTS = {
    "\t": re.compile(r'"[^"]+"\t'),
    ";": re.compile(r'("[^"]+"|[^\s;"]+); ?[^\s;]'),
    ",": re.compile(r'("[^"]+"|[^\s,"]+), ?[^\s,]'),
}
_PHONE_HEADINGS = {"pronunciation", "phones", "phonemes", "transcription", "ipa"}
# The pronunciation's probability, that of silence after it, and two corrections for what comes before it.
_SILENCE_MODEL_COLUMNS = 4


def read_lexicon_file(path: Path) -> list[Pronunciation]:
    """Of the numbers before the phones, only the pronunciation's probability is kept."""
    entries = list(_entries(path))
    if entries and _is_header(entries[0]):
        del entries[0]
    if not entries:
        raise UserError(f"{path} has no pronunciations. Write a word and its phones on each line.")
    # X-SAMPA has phones named 1 and 4, so a whole number is a probability only where the other lines have one too.
    all_weighted = all(len(fields) > 1 and _is_probability(fields[0]) for _, _, fields in entries)
    lexicon = []
    for number, word, fields in entries:
        place = f"{path}, line {number}"
        numbers = _leading_numbers(fields, all_weighted)
        phones = fields[len(numbers) :]
        if not phones:
            raise UserError(f"{place}: {word} has no phones. Add them after a space or a tab, or remove the line.")
        if len(numbers) not in (0, 1, _SILENCE_MODEL_COLUMNS) or any(_FRACTION.fullmatch(phone) for phone in phones):
            raise UserError(f"{place}: {word} may have one probability before its phones, or four numbers.")
        if phones[0].startswith("/") and phones[-1].endswith("/") and len(phones[0]) > 2:
            raise UserError(f"{place}: write the phones of {word} without slashes, and with spaces between them.")
        probability = float(numbers[0].replace(",", ".")) if numbers else 1.0
        if not 0 < probability <= 1:
            raise UserError(f"{place}: the probability of {word} must be above 0 and at most 1.")
        lexicon.append(Pronunciation(word, tuple(phones), probability))
    return lexicon


def _is_header(entry: tuple[int, str, list[str]]) -> bool:
    _, word, fields = entry
    return word.lower() == "word" and not _PHONE_HEADINGS.isdisjoint(field.lower() for field in fields)


def _entries(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    """The line's number, its word, and the fields after that."""
    lines = _with_tabs_between_cells(list(_lines(path)))
    has_columns = all("\t" in line for _, line in lines) and any(" " in line.rpartition("\t")[2] for _, line in lines)
    for number, line in lines:
        if not line:  # a row of empty cells
            continue
        word, *fields = line.split()
        if has_columns:
            first, *inner, last = line.split("\t")
            if len(first.split()) > 1 and not _NUMBER.fullmatch(fields[0]):  # a phrase, as Wiktionary has them
                word = "_".join(first.split())
                fields = " ".join([*inner, last]).split()
            elif inner and inner[0] == "1":  # in a column of its own, it is no phone
                fields[0] = "1.0"
        if len(fields) > 1 and fields[0].lower() in ("[]", f"[{_VARIANT_NUMBER.sub('', word).lower()}]"):
            fields = fields[1:]  # how HTK is to print the word
        if word not in RESERVED_WORDS:
            before_remark = takewhile(lambda field: not field.startswith("#"), fields)
            yield number, _VARIANT_NUMBER.sub("", word), list(before_remark)


def _with_tabs_between_cells(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """A spreadsheet may have saved the lexicon, with commas, semicolons or quotation marks."""
    for delimiter, start in _SPREADSHEET_STARTS.items():
        if all(start.match(line) for _, line in lines):
            return [(number, _with_tabs(line, delimiter)) for number, line in lines]
    return lines


def _with_tabs(line: str, delimiter: str) -> str:
    csv.field_size_limit(MAX_LINE_BYTES)
    cells = next(csv.reader([line], delimiter=delimiter))
    return "\t".join(cells).strip()


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Without comments and blank lines."""
    is_cmudict = False
    for number, raw in numbered_lines(path):
        if b"\0" in raw:  # UTF-16, or a binary file
            raise not_utf8(path, number)
        is_cmudict = is_cmudict or raw.startswith(b";;;")
        try:
            text = raw.decode("utf-8-sig")
        except UnicodeDecodeError:
            if not is_cmudict:
                raise not_utf8(path, number) from None
            text = raw.decode("latin-1")  # as release 0.7b is, for the sake of one word
        for line in text.split("\r"):
            if line.strip() and not _COMMENT.match(line.strip()):
                yield number, line.strip()


def _is_probability(field: str) -> bool:
    return field == "1" or _FRACTION.fullmatch(field) is not None


def _leading_numbers(fields: list[str], all_weighted: bool) -> list[str]:
    numbers = list(takewhile(_NUMBER.fullmatch, fields[:_SILENCE_MODEL_COLUMNS]))
    fractions = [position for position, field in enumerate(numbers) if _FRACTION.fullmatch(field)]
    if len(numbers) == _SILENCE_MODEL_COLUMNS and (fractions or all_weighted):
        return numbers
    if fractions:
        return numbers[: fractions[-1] + 1]
    return numbers[:1] if all_weighted else []
