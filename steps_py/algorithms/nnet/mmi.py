"""Lattice-free MMI: forward-backward over the transcript's states, and over a bigram of all states."""

from collections.abc import Mapping
from typing import NamedTuple

import numba
import numpy as np

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.algorithms.nnet.segments import ENTRY, LOOP, START

# The share of the denominator that may jump anywhere at each frame, so that unseen sequences compete as well.
LEAK = 0.1
_NEVER = 1 << 30


class Graph(NamedTuple):
    """Each state emits one pdf, within its own span of frames."""

    pdfs: Integers
    spans: Integers  # (states, 2): first and last frame
    ends: Integers  # (arcs, 2): source and target
    weights: Floats  # (arcs,)
    initial: Floats
    final: Floats
    leak: Floats


def denominator_graph(successions: Mapping[tuple[int, int, int], int], pdfs: int, lm_weight: float) -> Graph:
    """`successions` counts a segment's entry and loop pdfs with the next one's entry pdf. Staying costs nothing."""
    counts: dict[tuple[int, int], float] = {}
    for (entry, loop, following), count in successions.items():
        for source in {entry, loop}:
            counts[source, following] = counts.get((source, following), 0) + count
    ends, seen = np.array(list(counts), np.int64).reshape(-1, 2), np.array(list(counts.values()), float)
    arcs = dict(zip(counts, (seen / np.bincount(ends[:, 0], seen, pdfs)[ends[:, 0]]) ** lm_weight, strict=True))
    arcs |= {(source, loop): 1.0 for entry, loop, _ in successions for source in (entry, loop)}
    entries = np.bincount(ends[:, 1], seen, pdfs) + 0.1
    entries /= entries.sum()
    spans = np.tile([0, _NEVER], (pdfs, 1))
    ends, weights = np.array(list(arcs), np.int64).reshape(-1, 2), np.array(list(arcs.values()), float)
    return Graph(np.arange(pdfs), spans, ends, weights, entries, np.ones(pdfs), LEAK * entries)


def numerator_graph(segments: Integers, frames: int, tolerance: int) -> Graph:
    """The segments in order, each border free to move by `tolerance` frames. States 2n and 2n + 1 are segment n."""
    starts, entries = segments[:, START].astype(np.int64), 2 * np.arange(len(segments))
    spans = np.column_stack([starts - tolerance, np.append(starts[1:], frames) - 1 + tolerance]).repeat(2, axis=0)
    stay = [np.column_stack([entries + offset, entries + 1]) for offset in (0, 1)]
    leave = [np.column_stack([entries[:-1] + offset, entries[1:]]) for offset in (0, 1)]
    ends, states = np.concatenate([*stay, *leave]), np.arange(2 * len(segments))
    initial, final = (states == 0).astype(float), (states >= len(states) - 2).astype(float)
    pdfs = segments[:, [ENTRY, LOOP]].ravel().astype(np.int64)
    return Graph(pdfs, spans, ends, np.ones(len(ends)), initial, final, np.zeros(len(states)))


def occupancies(graph: Graph, likelihoods: Floats, out: Floats) -> float:
    """Add each pdf's posterior at each frame to `out`, and return the log of the sum over all paths.

    `likelihoods` are shaped (frames, pdfs), and positive. The sum is -inf if no path has that many frames.
    """
    ends = graph.ends.astype(np.uint32)  # spares the check for negative indices
    return float(_forward_backward(graph.pdfs, graph.spans, ends, *graph[3:], likelihoods, out))


@numba.njit(cache=True, fastmath={"reassoc", "contract"})  # type: ignore[untyped-decorator]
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
    frames, states = len(likelihoods), len(pdfs)
    forward, emitted, total = np.empty((frames, states)), np.zeros((frames, states)), 0.0
    for frame in range(frames):
        now = forward[frame]
        now[:] = leak if frame else initial
        if frame:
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
