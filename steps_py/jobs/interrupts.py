"""Ctrl-C, kill and a closed terminal all unwind the stack, so that jobs get cancelled."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_deferred: list[list[int]] = []


class Interrupted(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


def _handle(number: int, frame: FrameType | None) -> None:
    if not _deferred:
        raise Interrupted(number)
    _deferred[-1].append(number)


def unwind_on_signals() -> None:
    for number in SIGNALS:
        is_under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not is_under_nohup:
            signal.signal(number, _handle)


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    _deferred.append([])
    try:
        yield
    finally:
        arrived = _deferred.pop()
    if arrived:
        _handle(arrived[0], None)
