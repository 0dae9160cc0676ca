"""Reading a report, and adding the tables and figures of a paper to it."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from steps_py.console import print_table
from steps_py.errors import require
from steps_py.files import format_delimited, read_text
from steps_py.jobs.step import publish_files

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Cell = str | float | None  # None leaves the cell empty


def read_rows(path: Path) -> list[dict[str, str]]:
    text = read_text(require(path, "Run the recipe's earlier stages."))
    return list(csv.DictReader(text.splitlines()))


def read_wers(report: Path) -> dict[tuple[str, str], float]:
    """By system and set."""
    return {(row["system"], row["set"]): float(row["wer"]) for row in read_rows(report / "results.csv")}


def publish_table(path: Path, title: str, header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    """Print a table that has any rows, and write it as CSV."""
    if not rows:
        return
    texts = [_format_row(row) for row in rows]
    print(f"\n{title}", flush=True)
    print_table(header, texts)
    _publish(path, format_delimited([dict(zip(header, row, strict=True)) for row in texts]))


def publish_figure(path: Path, figure: "Figure") -> None:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    _publish(path, image.getvalue())


def _publish(path: Path, content: str | bytes) -> None:
    publish_files("paper_tables", path.parent, {path.name: content}, slot=path.name, correctable=False)


def _format_row(row: Sequence[Cell]) -> list[str]:
    texts = []
    for cell in row:
        if cell is None:
            texts.append("")
        elif isinstance(cell, float):
            texts.append(f"{cell:.1f}")
        else:
            texts.append(str(cell))
    return texts
