"""Messages and progress on standard error, tables on standard output."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

SECONDS_BETWEEN_LOGGED_UPDATES = 10
_SECONDS_BETWEEN_DRAWINGS = 0.25

_is_quiet = ContextVar("is_quiet", default=False)


def say(message: str) -> None:
    if not _is_quiet.get():
        print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr, flush=True)


@contextmanager
def quiet() -> Iterator[None]:
    """Only warnings are shown."""
    token = _is_quiet.set(True)
    try:
        yield
    finally:
        _is_quiet.reset(token)


def warn_all(messages: Iterable[str]) -> None:
    for message in messages:
        warn(message)


@contextmanager
def progress(title: str) -> Iterator[Callable[[str, int, int], None]]:
    """Yield `update(phase, done, total)`: a bar on a terminal, an occasional line in a log."""
    if sys.stderr.isatty() and not _is_quiet.get():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        # Without a thread that redraws it, so that local workers can start as copies of this process.
        with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bars:
            bar = bars.add_task(escape(title), total=None)
            last_drawn = 0.0

            def move_bar(phase: str, done: int, total: int) -> None:
                nonlocal last_drawn
                bars.update(bar, description=escape(f"{title}: {phase}"), completed=done, total=total)
                if time.monotonic() - last_drawn >= _SECONDS_BETWEEN_DRAWINGS:
                    last_drawn = time.monotonic()
                    bars.refresh()

            yield move_bar
        return

    last_line = time.monotonic()

    def log_line(phase: str, done: int, total: int) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= SECONDS_BETWEEN_LOGGED_UPDATES:
            last_line = time.monotonic()
            say(f"{title}: {phase} {done}/{total}")

    yield log_line


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.MARKDOWN)
    for position, name in enumerate(header):
        table.add_column(Text(name), justify="right" if position else "left")
    for row in rows:
        table.add_row(*[Text(cell) for cell in row])  # as Text, brackets are not taken for markup
    # A narrow terminal should wrap the table rather than cut its figures.
    Console(width=10_000).print(table)
