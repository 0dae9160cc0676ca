"""Best paths through word lattices, for many weightings at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.errors import UserError

# Marks a state that no arc has reached. As an index it finds the extra arc that `_trace_back` appends.
_NO_ARC = -1


@dataclass(frozen=True)
class Lattice:
    """An acyclic graph from `start` to its last state. All arrays are (arcs,); word 0 is none."""

    states: int
    start: int
    sources: Integers
    targets: Integers
    words: Integers
    graph_costs: Floats
    acoustic_costs: Floats


def best_paths(lattices: Sequence[Lattice], lm_weights: Floats, penalties: Floats) -> list[list[tuple[int, ...]]]:
    """Words by lattice and setting. A path costs graph + acoustic / lm_weight + penalty for each word.

    The lattices are searched as one graph, a layer of states at a time, so that numpy does all of the work.
    """
    sizes = np.array([lattice.states for lattice in lattices])
    offsets = np.cumsum(sizes) - sizes
    arc_offsets = np.repeat(offsets, [len(lattice.sources) for lattice in lattices])
    sources = arc_offsets + np.concatenate([lattice.sources for lattice in lattices])
    targets = arc_offsets + np.concatenate([lattice.targets for lattice in lattices])
    words = np.concatenate([lattice.words for lattice in lattices])
    graph = np.concatenate([lattice.graph_costs for lattice in lattices])
    acoustic = np.concatenate([lattice.acoustic_costs for lattice in lattices])
    # Their product is each arc's cost under each setting.
    arc_terms = np.stack([graph, acoustic, np.where(words, 1, 0)], axis=1, dtype=np.float64)  # (arcs, 3)
    factors = np.stack([np.ones_like(penalties), 1 / lm_weights, penalties])  # (3, settings)

    costs = np.full((sizes.sum(), len(penalties)), np.inf)  # of the best way to each state
    costs[offsets + [lattice.start for lattice in lattices]] = 0
    arrivals = np.full(costs.shape, _NO_ARC, np.int32)  # the last arc of that way
    for arcs in _arcs_by_layer(_depths(sources, targets, len(costs))[targets], targets):
        states, firsts, counts = np.unique(targets[arcs], return_index=True, return_counts=True)
        candidates = costs[sources[arcs]] + arc_terms[arcs] @ factors
        best = np.minimum.reduceat(candidates, firsts)
        is_best = (candidates == np.repeat(best, counts, axis=0)) & (candidates < np.inf)
        costs[states] = best
        arrivals[states] = np.maximum.reduceat(np.where(is_best, arcs[:, None], _NO_ARC), firsts)
    return _trace_back(arrivals, sources, words, ends=offsets + sizes - 1)


def near_best(lattice: Lattice, lm_weight: float, penalty: float, beam: float) -> list[tuple[int, int, int, float]]:
    """The source, target, word and cost of each arc on a path within `beam` of the best; the start's come first.

    Each path's costs add up to its distance from the best, and come as early as they can, which suits a beam search.
    """
    sources = lattice.sources
    targets = lattice.targets
    costs = lattice.graph_costs + lattice.acoustic_costs.astype(float) / lm_weight + np.where(lattice.words, penalty, 0)
    layers = _arcs_by_layer(_depths(sources, targets, lattice.states)[sources], targets)

    from_start = np.full(lattice.states, np.inf)
    from_start[lattice.start] = 0
    for arcs in layers:
        np.minimum.at(from_start, targets[arcs], from_start[sources[arcs]] + costs[arcs])
    to_end = np.full(lattice.states, np.inf)
    to_end[-1] = 0
    for arcs in reversed(layers):
        np.minimum.at(to_end, sources[arcs], to_end[targets[arcs]] + costs[arcs])

    kept = np.flatnonzero(from_start[sources] + costs + to_end[targets] < to_end[lattice.start] + beam)
    leaves_start = sources[kept] == lattice.start
    kept = np.concatenate([kept[leaves_start], kept[~leaves_start]])
    losses = costs[kept] + to_end[targets[kept]] - to_end[sources[kept]]
    columns = (sources[kept].tolist(), targets[kept].tolist(), lattice.words[kept].tolist(), losses.tolist())
    return list(zip(*columns, strict=True))


def _arcs_by_layer(layers: Integers, targets: Integers) -> list[Integers]:
    """The arcs of each layer in turn, those into one state lying together. Both arguments are (arcs,)."""
    if not len(layers):
        return []
    order = np.lexsort((targets, layers))
    return np.split(order, np.flatnonzero(np.diff(layers[order])) + 1)


def _depths(sources: Integers, targets: Integers, states: int) -> Integers:
    """The most arcs on any way to each state."""
    depths = np.zeros(states, int)
    waiting = np.bincount(targets, minlength=states)  # arcs into each state that have not been followed
    while len(sources):
        ready = waiting[sources] == 0
        if not ready.any():
            raise UserError("a lattice has a cycle, so its archive is damaged. Decode again.")
        np.maximum.at(depths, targets[ready], depths[sources[ready]] + 1)
        np.subtract.at(waiting, targets[ready], 1)
        sources = sources[~ready]
        targets = targets[~ready]
    return depths


def _trace_back(arrivals: Integers, sources: Integers, words: Integers, ends: Integers) -> list[list[tuple[int, ...]]]:
    """Follow the arrivals from every end under every setting at once. A path that has reached its start stays there."""
    sources = np.append(sources, 0)
    words = np.append(words, 0)
    settings = np.arange(arrivals.shape[1])
    states = np.repeat(ends[:, None], len(settings), axis=1)  # (lattices, settings)
    words_backwards = [np.zeros_like(states)]
    while ((arcs := arrivals[states, settings]) != _NO_ARC).any():
        words_backwards.append(words[arcs])
        states = np.where(arcs == _NO_ARC, states, sources[arcs])
    paths_by_lattice = []
    for paths in np.stack(words_backwards[::-1], axis=-1).tolist():
        paths_by_lattice.append([tuple(filter(None, path)) for path in paths])  # without word 0
    return paths_by_lattice
