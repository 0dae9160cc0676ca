"""Large tables by line number. Where a table is in step with utt2spk, as most are, no line has to be parsed."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_LONGEST_KEY = 200


class LineSelection:
    """Some lines of utt2spk, by their ascending positions among `total`, with their keys."""

    def __init__(self, positions: Sequence[int], keys: Sequence[str], total: int) -> None:
        self.positions, self.total = np.fromiter(positions, int, len(positions)), total
        spelled = np.frombuffer(f"{' '.join(keys)} ".encode(), np.uint8)
        ends = np.flatnonzero(spelled == ord(" ")) + 1
        widths = np.diff(ends, prepend=0)
        self.width = min(int(widths.max()), _LONGEST_KEY)
        self.usable = widths.max() <= _LONGEST_KEY
        self.heads = self._heads(spelled, ends - widths)  # each key with the space after it
        self.within = np.arange(self.width, dtype=np.uint8) < widths.astype(np.uint8)[:, None]

    def _heads(self, content: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """The first bytes from each start. Only the last few need padding, so the rest is not copied for it."""
        safe = np.searchsorted(starts, len(content) - self.width, "right")
        tail = content.take(starts[safe:, None] + np.arange(self.width), mode="clip")
        return np.concatenate([sliding_window_view(content, self.width)[starts[:safe]], tail]) if safe else tail

    def lines_of(self, path: Path) -> bytes | None:
        """The table's lines at our positions, or None unless they have our keys and are cleanly written."""
        if not path.stat().st_size:
            return None
        content = np.asarray(np.memmap(path, np.uint8, "r"))
        blocks = range(0, len(content), 1 << 20)  # a size that stays in the cache
        newlines = [first + 1 + np.flatnonzero(content[first : first + (1 << 20)] == ord("\n")) for first in blocks]
        starts = np.concatenate([[0], *newlines])
        if not self.usable or len(starts) != self.total + 1 or starts[-1] != len(content):
            return None
        if ((self._heads(content, starts[self.positions]) != self.heads) & self.within).any():
            return None
        breaks = np.flatnonzero(np.diff(self.positions) > 1)
        firsts, lasts = self.positions[np.append(0, breaks + 1)], self.positions[np.append(breaks, -1)]
        view = content.data
        lines = b"".join([view[a:b] for a, b in zip(starts[firsts].tolist(), starts[lasts + 1].tolist(), strict=True)])
        is_text = lines.isascii() or lines.decode(errors="ignore").encode() == lines
        return lines if is_text and b"\r" not in lines else None
