"""New utterances from old ones: a walk through one speaker's speech that may jump between visits to the same state."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.algorithms.nnet.segments import ENTRY, IS_SILENCE, LOOP, START


class Span(NamedTuple):
    utterance: int
    first: int
    frames: int


def walks(
    alignments: Sequence[Integers], lengths: Sequence[int], chance: float, longest: int, rng: np.random.Generator
) -> Iterator[list[Span]]:
    """One from the start of each utterance to the end of any. `chance` is that of a jump in a segment of speech.

    Jumps go from the middle of a segment to the middle of a like one, so the states stay in a valid order.
    A walk that would pass `longest` frames is replaced by the utterance itself.
    """
    visits: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    junctions: list[list[tuple[int, tuple[int, int]]]] = []
    for utterance, (segments, length) in enumerate(zip(alignments, lengths, strict=True)):
        durations = np.diff(segments[:, START], append=length)
        rows = np.column_stack([segments[:, START] + durations // 2, segments[:, [ENTRY, LOOP]]])
        usable = rows[(durations > 1) & (segments[:, IS_SILENCE] == 0)].tolist()
        junctions.append([(middle, (entry, loop)) for middle, entry, loop in usable])
        for position, (_, state) in enumerate(junctions[-1]):
            visits[state].append((utterance, position))
    for origin in range(len(junctions)):
        spans, utterance, first, position, frames = [], origin, 0, 0, 0
        while position < len(junctions[utterance]) and frames <= longest:
            if rng.random() < chance:
                middle, state = junctions[utterance][position]
                spans.append(Span(utterance, first, middle - first))
                utterance, position = visits[state][rng.integers(len(visits[state]))]
                first, frames = junctions[utterance][position][0], frames + spans[-1].frames
            position += 1
        spans.append(Span(utterance, first, lengths[utterance] - first))
        yield spans if frames + spans[-1].frames <= longest else [Span(origin, 0, lengths[origin])]


def cross_fade(pieces: Sequence[Floats], overlap: int) -> Floats:
    """The last `overlap` samples of each piece fade into the first of the next, at constant power."""
    joined, angles = pieces[0], np.linspace(0, np.pi / 2, overlap, dtype=np.float32)
    for piece in pieces[1:]:
        cut = len(joined) - overlap
        blend = joined[cut:] * np.cos(angles) + piece[:overlap] * np.sin(angles)
        joined = np.concatenate([joined[:cut], blend, piece[overlap:]])
    return joined
