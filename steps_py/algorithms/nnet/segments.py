"""An alignment as a table of segments, one row for each visit to an HMM state.

A segment's first frame has the pdf ENTRY and its other frames LOOP. In the HMMs of a GMM the two are the same.
"""

from collections.abc import Sequence

import numpy as np

from steps_py.algorithms.arrays import Integers

START, ENTRY, LOOP, NEXT_PHONE, STARTS_SPEECH_PHONE, IS_SILENCE = range(6)
COLUMNS = 6


def cut(segments: Integers, first: int, last: int) -> Integers:
    """What lies within these frames, counted from the first."""
    starts = segments[:, START]
    first_row = np.searchsorted(starts, first, "right") - 1
    end_row = np.searchsorted(starts, last)
    kept = segments[first_row:end_row].copy()
    kept[:, START] = np.maximum(kept[:, START] - first, 0)
    return kept


def join(parts: Sequence[Integers], lengths: Sequence[int]) -> Integers:
    """One after another, the first segment of each going on with the last before it. `lengths` are in frames."""
    kept = [parts[0], *(part[1:] for part in parts[1:])]
    joined = np.concatenate(kept)
    offsets = np.cumsum([0, *lengths[:-1]])
    joined[:, START] += np.repeat(offsets, [len(part) for part in kept])
    return joined


def retime(segments: Integers, factor: float, frames: int) -> Integers:
    """Stretch time by a factor, to end after `frames`. Each segment keeps a frame, if there are enough."""
    if len(segments) > frames:
        segments = segments[np.linspace(0, len(segments) - 1, frames).round().astype(int)]
    # The n-th segment starts at frame n at the earliest. Its slack beyond that may never shrink from one to the next.
    earliest = np.arange(len(segments))
    slack = np.maximum.accumulate(np.rint(segments[:, START] * factor) - earliest)
    moved = segments.copy()
    moved[:, START] = earliest + np.minimum(slack, frames - len(segments))
    return moved


def durations(segments: Integers, frames: int) -> Integers:
    return np.diff(segments[:, START], append=frames)


def per_frame(segments: Integers, frames: int, column: int) -> Integers:
    return np.repeat(segments[:, column], durations(segments, frames))


def frame_pdfs(segments: Integers, frames: int) -> Integers:
    pdfs = per_frame(segments, frames, LOOP)
    pdfs[segments[:, START]] = segments[:, ENTRY]
    return pdfs
