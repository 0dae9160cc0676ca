"""Dividing a data directory among jobs."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import TypeVar

T = TypeVar("T")


def even_parts(items: Sequence[T], count: int) -> list[Sequence[T]]:
    """At most `count` consecutive parts, none of them empty."""
    count = min(count, len(items))
    return [items[part * len(items) // count : (part + 1) * len(items) // count] for part in range(count)]


def speaker_split(speakers: Sequence[list[str]], count: int) -> list[list[str]]:
    """The utterances of each job, exactly as upstream's split_data.sh assigns them.

    Its scripts read `ali.N.gz` and `trans.N` against their own split, so no better balance will do. It deals out equal
    numbers of speakers, then moves single speakers across borders for as long as that evens out two neighbours.
    """
    before = [0, *accumulate(map(len, speakers))]
    borders = [-(-job * len(speakers) // count) for job in range(count + 1)]

    def imbalance(border: int, position: int) -> int:
        return abs(2 * before[position] - before[borders[border - 1]] - before[borders[border + 1]])

    moved = True
    while moved:
        moved = False
        for job in range(count):
            for border, shift in ((job + 1, -1), (job, 1)):
                movable = 0 < border < count and borders[job] < borders[job + 1]
                if movable and imbalance(border, borders[border] + shift) < imbalance(border, borders[border]):
                    borders[border] += shift
                    moved = True
    return [[key for keys in speakers[first:last] for key in keys] for first, last in pairwise(borders)]


def evenly_spaced(items: Sequence[T], count: int) -> list[T]:
    count = min(count, len(items))
    return [items[(2 * part + 1) * len(items) // (2 * count)] for part in range(count)]
