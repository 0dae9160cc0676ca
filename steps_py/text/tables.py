"""Finding the cells of a table of recordings, whichever program saved it."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile

MAX_CELL_CHARACTERS = 10_000_000
_DELIMITERS = "\t|;,"
_ROWS_TO_JUDGE_BY = 50
_PATH = re.compile(r"[/\\]|\.\w+$")
_FILE_HEADING = re.compile(r"file|path|audio|wav|clip|recording", re.IGNORECASE)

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
    """Where recordings are called 1.wav or yes.wav, row numbers, speakers and words can pass for their names too."""
    names: dict[int, set[str]] = {}
    naming_rows = (row for row in rows if _names_a_recording(row, is_recording))
    for row in islice(naming_rows, _ROWS_TO_JUDGE_BY):
        _, cells = row
        for column in range(len(cells)):
            if is_recording(cell(row, column)):
                names.setdefault(column, set()).add(cell(row, column))
    if not names:
        return None
    most_names = max(len(found) for found in names.values())
    columns = [column for column in sorted(names) if 2 * len(names[column]) >= most_names]
    with_paths = [column for column in columns if all(_PATH.search(name) for name in names[column])]
    rows_above = list(takewhile(lambda row: not _names_a_recording(row, is_recording), rows))
    header: Row = rows_above[-1] if rows_above else (0, [])
    headed_as_files = [column for column in columns if _FILE_HEADING.search(cell(header, column))]
    # The row numbers that pandas writes have no heading.
    headed = [column for column in columns if cell(header, column)]
    return max(with_paths or headed_as_files or headed or columns, key=lambda column: len(names[column]))


def _names_a_recording(row: Row, is_recording: Callable[[str], bool]) -> bool:
    _, cells = row
    return len(cells) > 1 and any(is_recording(text.strip()) for text in cells)
