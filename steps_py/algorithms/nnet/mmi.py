"""Lattice-free MMI: forward-backward over the transcript's states, and over a bigram of all states."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.algorithms.compiled import compiled
from steps_py.algorithms.nnet.segments import ENTRY, LOOP, START

# The share of the denominator that may jump anywhere at each frame, so that unseen sequences compete as well.
LEAK = 0.1
_NEVER = 1 << 30


class PdfGraph(NamedTuple):
    """Each state emits one pdf, within its own span of frames."""

    pdfs: Integers
    spans: Integers  # (states, 2): first and last frame
    ends: Integers  # (arcs, 2): source and target
    weights: Floats  # (arcs,)
    initial: Floats
    final: Floats
    leak: Floats  # (states,): the weight of a jump there from any state


def denominator_graph(successions: Mapping[tuple[int, int, int], int], pdfs: int, lm_weight: float) -> PdfGraph:
    """A state for each pdf. `successions` counts a segment's entry and loop pdfs with the next one's entry pdf."""
    bigrams = Counter[tuple[int, int]]()
    for (entry, loop, next_entry), count in successions.items():
        for source in {entry, loop}:
            bigrams[source, next_entry] += count
    sources, targets = _as_pairs(bigrams).T
    counts = np.array(list(bigrams.values()), float)
    probabilities = counts / np.bincount(sources, counts, pdfs)[sources]
    arcs = dict(zip(bigrams, probabilities**lm_weight, strict=True))
    for entry, loop, _ in successions:  # staying in a state costs nothing
        arcs[entry, loop] = 1.0
        arcs[loop, loop] = 1.0

    unigram = np.bincount(targets, counts, pdfs) + 0.1
    unigram /= unigram.sum()
    return PdfGraph(
        pdfs=np.arange(pdfs),
        spans=np.tile([0, _NEVER], (pdfs, 1)),
        ends=_as_pairs(arcs),
        weights=np.array(list(arcs.values()), float),
        initial=unigram,
        final=np.ones(pdfs),
        leak=LEAK * unigram,
    )


def _as_pairs(arcs: Iterable[tuple[int, int]]) -> Integers:
    return np.array(list(arcs), np.int64).reshape(-1, 2)


def numerator_graph(segments: Integers, frames: int, tolerance: int) -> PdfGraph:
    """The segments in order, each with an entry state and a loop state. Borders may move by `tolerance` frames."""
    firsts = segments[:, START].astype(np.int64)
    lasts = np.append(firsts[1:], frames) - 1
    spans = np.column_stack([firsts - tolerance, lasts + tolerance])
    states = 2 * len(segments)
    entries = np.arange(0, states, 2)
    loops = entries + 1
    # Either state of a segment leads to its loop state, and to the next segment's entry.
    sources = np.concatenate([entries, loops, entries[:-1], loops[:-1]])
    targets = np.concatenate([loops, loops, entries[1:], entries[1:]])
    initial = np.zeros(states)
    initial[0] = 1
    final = np.zeros(states)
    final[-2:] = 1
    return PdfGraph(
        pdfs=segments[:, [ENTRY, LOOP]].ravel().astype(np.int64),
        spans=spans.repeat(2, axis=0),
        ends=np.column_stack([sources, targets]),
        weights=np.ones(len(sources)),
        initial=initial,
        final=final,
        leak=np.zeros(states),
    )


def occupancies(graph: PdfGraph, likelihoods: Floats, out: Floats) -> float:
    """Add each pdf's posterior at each frame to `out`, and return the log of the sum over all paths.

    `likelihoods` are shaped (frames, pdfs), and positive. The sum is -inf if no path has that many frames.
    """
    ends = graph.ends.astype(np.uint32)  # spares the check for negative indices
    return _forward_backward(
        graph.pdfs, graph.spans, ends, graph.weights, graph.initial, graph.final, graph.leak, likelihoods, out
    )


@compiled(fastmath={"reassoc", "contract"})
def _forward_backward(
    pdfs: Integers,
    spans: Integers,
    ends: Integers,
    weights: Floats,
    initial: Floats,
    final: Floats,
    leak: Floats,
    likelihoods: Floats,
    out: Floats,
) -> float:
    """Each frame's forward values are scaled to sum to 1, and the logarithms of the scales add up to the total."""
    frames = len(likelihoods)
    states = len(pdfs)
    forward = np.empty((frames, states))
    emitted = np.zeros((frames, states))
    total = 0.0
    for frame in range(frames):
        now = forward[frame]
        if frame == 0:
            now[:] = initial
        else:
            now[:] = leak
            before = forward[frame - 1]
            for arc in range(len(weights)):
                now[ends[arc, 1]] += before[ends[arc, 0]] * weights[arc]
        for state in range(states):
            if spans[state, 0] <= frame <= spans[state, 1]:
                emitted[frame, state] = likelihoods[frame, pdfs[state]]
        now *= emitted[frame]
        scale = now.sum()
        if scale <= 0:
            return -np.inf
        now *= 1 / scale
        emitted[frame] *= 1 / scale
        total += np.log(scale)
    arrived = (forward[-1] * final).sum()
    if arrived < 1e-200:
        return -np.inf

    backward = final / arrived
    for frame in range(frames - 1, -1, -1):
        for state in range(states):
            out[frame, pdfs[state]] += forward[frame, state] * backward[state]
        ahead = np.minimum(backward * emitted[frame], 1e250)  # only states that were never reached get so large
        backward[:] = (ahead * leak).sum()
        for arc in range(len(weights)):
            backward[ends[arc, 0]] += ahead[ends[arc, 1]] * weights[arc]
    return float(total + np.log(arrived))
