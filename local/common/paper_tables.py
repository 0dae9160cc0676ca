"""Reading a report, and writing the tables of a paper from it."""

import csv
from collections.abc import Sequence
from pathlib import Path

from steps_py.console import print_table
from steps_py.errors import require
from steps_py.files import read_text, write_delimited


def read_rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(read_text(require(path, "Run the recipe's earlier stages.")).splitlines()))


def read_wers(report: Path) -> dict[tuple[str, str], float]:
    """By system and set."""
    return {(row["system"], row["set"]): float(row["wer"]) for row in read_rows(report / "results.csv")}


def show(path: Path, title: str, header: Sequence[str], rows: Sequence[Sequence[str | float | None]]) -> None:
    """Print a table that has any rows, and write it as CSV."""
    cells = [[f"{cell:.1f}" if isinstance(cell, float) else str(cell or "") for cell in row] for row in rows]
    if cells:
        print(f"\n{title}", flush=True)
        print_table(header, cells)
        write_delimited(path, [dict(zip(header, row, strict=True)) for row in cells])
