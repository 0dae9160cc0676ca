"""Large tables by line number. Where a table is in step with utt2spk, as most are, no line has to be parsed.

A subset of a large directory is made several times as fast as by parsing. Splitting the lines in Python would
take a third longer than finding them with numpy.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Offsets = NDArray[np.int64]

_LONGEST_KEY = 200  # a table with a longer one is left to the parser
_BLOCK_BYTES = 1 << 20  # a size that stays in the cache


class LineSelection:
    """Some lines of utt2spk, by their ascending positions among `total`, with their keys."""

    def __init__(self, positions: Sequence[int], keys: Sequence[str], total: int) -> None:
        self._positions = np.fromiter(positions, np.int64, len(positions))
        self._total = total
        # Each key with the space after it is a row of `_keys`, which `_is_key` tells from the padding.
        joined_keys = np.frombuffer(f"{' '.join(keys)} ".encode(), np.uint8)
        ends = np.flatnonzero(joined_keys == ord(" ")) + 1
        lengths = np.diff(ends, prepend=0)
        self._keys_fit = lengths.max() <= _LONGEST_KEY
        self._width = min(int(lengths.max()), _LONGEST_KEY)
        self._keys = _rows_from(joined_keys, ends - lengths, self._width)
        self._is_key = np.arange(self._width, dtype=np.uint8) < lengths.astype(np.uint8)[:, None]

    def lines_of(self, path: Path) -> bytes | None:
        """The table's lines at our positions, or None unless they have our keys and are cleanly written."""
        if not self._keys_fit or not path.stat().st_size:
            return None
        content = np.asarray(np.memmap(path, np.uint8, "r"))
        starts = _line_starts(content)
        if len(starts) != self._total + 1 or starts[-1] != len(content):
            return None
        beginnings = _rows_from(content, starts[self._positions], self._width)
        if ((beginnings != self._keys) & self._is_key).any():
            return None
        lines = self._copy_lines(content.data, starts)
        return lines if _is_clean_text(lines) else None

    def _copy_lines(self, content: memoryview, starts: Offsets) -> bytes:
        """Neighbouring lines are copied in one piece."""
        gaps = np.flatnonzero(np.diff(self._positions) > 1)
        first_lines = self._positions[np.append(0, gaps + 1)]
        last_lines = self._positions[np.append(gaps, -1)]
        pieces = zip(starts[first_lines].tolist(), starts[last_lines + 1].tolist(), strict=True)
        return b"".join([content[start:end] for start, end in pieces])


def _line_starts(content: Bytes) -> Offsets:
    """0, and the offset after each newline."""
    starts = [np.zeros(1, np.int64)]
    for offset in range(0, len(content), _BLOCK_BYTES):
        newlines = np.flatnonzero(content[offset : offset + _BLOCK_BYTES] == ord("\n"))
        starts.append(offset + newlines + 1)
    return np.concatenate(starts)


def _rows_from(content: Bytes, starts: Offsets, width: int) -> Bytes:
    """The `width` bytes from each ascending start. Only the last few rows need padding, so only they are given any."""
    whole_rows = np.searchsorted(starts, len(content) - width, "right")
    padded = content.take(starts[whole_rows:, None] + np.arange(width), mode="clip")
    if not whole_rows:
        return padded
    return np.concatenate([sliding_window_view(content, width)[starts[:whole_rows]], padded])


def _is_clean_text(lines: bytes) -> bool:
    if b"\r" in lines or b"\0" in lines:
        return False
    try:
        return lines.isascii() or bool(lines.decode())
    except UnicodeDecodeError:
        return False
