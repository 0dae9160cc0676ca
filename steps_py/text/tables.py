"""Finding the cells of a table of recordings, whichever program saved it."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

MAX_CELL_CHARACTERS = 10_000_000
_DELIMITERS = "\t|;,"
_ROWS_TO_JUDGE_BY = 50

Row = tuple[int, list[str]]  # the number of its first line, and its cells


@dataclass(frozen=True)
class RecordingTable:
    delimiter: str
    rows: list[Row]
    name_column: int
    matched: list[Row]  # the rows that name a recording


def find_table(content: str, is_recording: Callable[[str], bool]) -> RecordingTable | None:
    """The reading in which most rows name a recording.

    Spreadsheets quote cells, while Common Voice and LJSpeech leave quotation marks bare, so both ways are tried.
    """
    tables = []
    for delimiter in _DELIMITERS:
        for rows in _readings(content, delimiter):
            column = _name_column(rows, is_recording)
            if column is not None:
                matched = [row for row in rows if is_recording(cell(row, column))]
                tables.append(RecordingTable(delimiter, rows, column, matched))
    return max(tables, key=lambda table: len(table.matched), default=None)


def cell(row: Row, column: int) -> str:
    _, cells = row
    return cells[column].strip() if column < len(cells) else ""


def _readings(content: str, delimiter: str) -> Iterator[list[Row]]:
    if delimiter not in content:
        return
    if '"' in content and (rows := _quoted_rows(content, delimiter)):
        yield rows
    yield [(number, line.split(delimiter)) for number, line in enumerate(content.split("\n"), 1) if line.strip()]


def _quoted_rows(content: str, delimiter: str) -> list[Row]:
    """No rows if the quotation marks are not a spreadsheet's."""
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    reader = csv.reader(io.StringIO(content), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = []
    first_line = 1
    try:
        for cells in reader:
            rows.append((first_line, cells))
            first_line = reader.line_num + 1
    except csv.Error:
        return []
    return rows


def _name_column(rows: list[Row], is_recording: Callable[[str], bool]) -> int | None:
    def naming_columns() -> Iterator[list[int]]:
        for _, cells in rows:
            columns = [column for column, text in enumerate(cells) if is_recording(text.strip())]
            if columns and len(cells) > 1:
                yield columns

    counts: Counter[int] = Counter()
    for columns in islice(naming_columns(), _ROWS_TO_JUDGE_BY):
        counts.update(columns)
    return max(sorted(counts), key=lambda column: counts[column], default=None)
