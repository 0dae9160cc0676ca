"""Dividing a data directory among jobs."""

from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from typing import TypeVar

from steps_py.rounding import divide_up

T = TypeVar("T")


def even_parts(items: Sequence[T], count: int) -> list[Sequence[T]]:
    """At most `count` consecutive parts, none of them empty."""
    count = min(count, len(items))
    parts = []
    for part in range(count):
        first = part * len(items) // count
        last = (part + 1) * len(items) // count
        parts.append(items[first:last])
    return parts


def speaker_split(speakers: Sequence[list[str]], count: int) -> list[list[str]]:
    """The utterances of each job, exactly as upstream's split_data.sh assigns them.

    Its scripts read `ali.N.gz` and `trans.N` against their own split, so no better balance will do. It deals out equal
    numbers of speakers, then moves single speakers across borders for as long as that evens out two neighbours.
    """
    utterances_before = list(accumulate((len(keys) for keys in speakers), initial=0))
    # Job n has the speakers from borders[n] up to borders[n + 1].
    borders = [divide_up(job * len(speakers), count) for job in range(count + 1)]

    def imbalance(border: int, position: int) -> int:
        """By how many utterances the jobs on either side of a border would differ, if it were at this position."""
        left = utterances_before[position] - utterances_before[borders[border - 1]]
        right = utterances_before[borders[border + 1]] - utterances_before[position]
        return abs(left - right)

    moved = True
    while moved:
        moved = False
        for job in range(count):
            # The job offers its last speaker to the next job, and then its first speaker to the one before.
            for border, shift in ((job + 1, -1), (job, 1)):
                movable = 0 < border < count and borders[job] < borders[job + 1]
                if movable and imbalance(border, borders[border] + shift) < imbalance(border, borders[border]):
                    borders[border] += shift
                    moved = True
    return [list(chain.from_iterable(speakers[first:last])) for first, last in pairwise(borders)]


def evenly_spaced(items: Sequence[T], count: int) -> list[T]:
    """The middle item of each of at most `count` equal parts."""
    count = min(count, len(items))
    return [items[(2 * part + 1) * len(items) // (2 * count)] for part in range(count)]
