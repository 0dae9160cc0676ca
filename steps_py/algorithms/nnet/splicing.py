"""New utterances from old ones: a walk through one speaker's speech that may jump between visits to the same state."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.algorithms.nnet.segments import ENTRY, IS_SILENCE, LOOP, START, durations


class WalkSpan(NamedTuple):
    utterance: int
    first: int
    frames: int


class _Junction(NamedTuple):
    """The middle of a segment, where a walk may leave or arrive."""

    frame: int
    state: tuple[int, int]  # its entry and loop pdfs


def walks(
    alignments: Sequence[Integers], lengths: Sequence[int], chance: float, longest: int, rng: np.random.Generator
) -> Iterator[list[WalkSpan]]:
    """One from the start of each utterance to the end of any. `chance` is that of a jump in a segment of speech.

    Jumps go from the middle of a segment to the middle of a like one, so the states stay in a valid order.
    A walk that would pass `longest` frames is replaced by the utterance itself.
    """
    junctions = [_junctions(segments, length) for segments, length in zip(alignments, lengths, strict=True)]
    places_of_state = defaultdict(list)
    for utterance, own_junctions in enumerate(junctions):
        for position, junction in enumerate(own_junctions):
            places_of_state[junction.state].append((utterance, position))

    for origin in range(len(junctions)):
        spans = []
        frames = 0  # in the spans so far
        utterance = origin
        first = 0
        position = 0
        while position < len(junctions[utterance]) and frames <= longest:
            if rng.random() < chance:
                junction = junctions[utterance][position]
                spans.append(WalkSpan(utterance, first, junction.frame - first))
                frames += spans[-1].frames
                places = places_of_state[junction.state]
                utterance, position = places[rng.integers(len(places))]
                first = junctions[utterance][position].frame
            position += 1
        spans.append(WalkSpan(utterance, first, lengths[utterance] - first))
        frames += spans[-1].frames
        yield spans if frames <= longest else [WalkSpan(origin, 0, lengths[origin])]


def _junctions(segments: Integers, frames: int) -> list[_Junction]:
    """Of the segments of speech that are long enough to have a middle."""
    lengths = durations(segments, frames)
    usable = (lengths > 1) & (segments[:, IS_SILENCE] == 0)
    middles = segments[:, START] + lengths // 2
    rows = np.column_stack([middles, segments[:, ENTRY], segments[:, LOOP]])[usable]
    return [_Junction(middle, (entry, loop)) for middle, entry, loop in rows.tolist()]


def cross_fade(pieces: Sequence[Floats], overlap: int) -> Floats:
    """The last `overlap` samples of each piece fade into the first of the next, at constant power."""
    joined = pieces[0]
    angles = np.linspace(0, np.pi / 2, overlap, dtype=np.float32)
    for piece in pieces[1:]:
        cut = len(joined) - overlap
        blend = joined[cut:] * np.cos(angles) + piece[:overlap] * np.sin(angles)
        joined = np.concatenate([joined[:cut], blend, piece[overlap:]])
    return joined
