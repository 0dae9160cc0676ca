"""Progress inside tasks, read from their logs."""

import time
from pathlib import Path


class LogCounter:
    """Counts a phrase in growing logs, reading each byte once and each log at most once a second."""

    def __init__(self, logs: list[Path], phrase: str) -> None:
        self._offsets = dict.fromkeys(logs, 0)
        self._phrase = phrase.encode()
        self._count = 0
        self._next_read = time.monotonic() + 1

    def count(self) -> int:
        if time.monotonic() >= self._next_read:
            for log, offset in self._offsets.items():
                if log.exists():
                    with log.open("rb") as stream:
                        stream.seek(offset)
                        lines, newline, _ = stream.read().rpartition(b"\n")
                    self._count += lines.count(self._phrase)
                    self._offsets[log] += len(lines) + len(newline)
            self._next_read = time.monotonic() + max(1, len(self._offsets) / 20)
        return self._count
