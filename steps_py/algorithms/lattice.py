"""Best paths through word lattices, for many weightings at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.errors import UserError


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
    offsets = np.cumsum([0, *(lattice.states for lattice in lattices)])
    sources = np.concatenate([lattice.sources + offset for lattice, offset in zip(lattices, offsets, strict=False)])
    targets = np.concatenate([lattice.targets + offset for lattice, offset in zip(lattices, offsets, strict=False)])
    words = np.concatenate([lattice.words for lattice in lattices])
    graph = np.concatenate([lattice.graph_costs for lattice in lattices])
    acoustic = np.concatenate([lattice.acoustic_costs for lattice in lattices])
    arc_terms = np.stack([graph, acoustic, words != 0], axis=1, dtype=np.float64)
    factors = np.stack([np.ones_like(penalties), 1 / lm_weights, penalties])

    costs = np.full((offsets[-1], len(penalties)), np.inf)
    costs[offsets[:-1] + [lattice.start for lattice in lattices]] = 0
    arrivals = np.full(costs.shape, -1, np.int32)
    layers = _depths(sources, targets, offsets[-1])[targets]
    order = np.lexsort((targets, layers))
    for arcs in np.split(order, np.flatnonzero(np.diff(layers[order])) + 1) if len(order) else ():
        states, firsts, counts = np.unique(targets[arcs], return_index=True, return_counts=True)
        candidates = costs[sources[arcs]] + arc_terms[arcs] @ factors
        costs[states] = best = np.minimum.reduceat(candidates, firsts)
        winners = np.where((candidates == np.repeat(best, counts, axis=0)) & (candidates < np.inf), arcs[:, None], -1)
        arrivals[states] = np.maximum.reduceat(winners, firsts)
    return _trace_back(arrivals, np.append(sources, 0), np.append(words, 0), offsets[1:] - 1)


def near_best(lattice: Lattice, lm_weight: float, penalty: float, beam: float) -> list[tuple[int, int, int, float]]:
    """The source, target, word and cost of each arc on a path within `beam` of the best; the start's come first.

    Each path's costs add up to its distance from the best, and come as early as they can, which suits a beam search.
    """
    sources, targets = lattice.sources, lattice.targets
    costs = lattice.graph_costs + lattice.acoustic_costs.astype(float) / lm_weight + penalty * (lattice.words != 0)
    depths = _depths(sources, targets, lattice.states)[sources]
    layers = [np.flatnonzero(depths == depth) for depth in np.unique(depths)]
    before, after = np.full((2, lattice.states), np.inf)
    before[lattice.start] = after[-1] = 0
    for early, late in zip(layers, layers[::-1], strict=True):
        np.minimum.at(before, targets[early], before[sources[early]] + costs[early])
        np.minimum.at(after, sources[late], after[targets[late]] + costs[late])
    kept = np.flatnonzero(before[sources] + costs + after[targets] < after[lattice.start] + beam)
    kept = kept[np.argsort(sources[kept] != lattice.start, kind="stable")]
    losses = costs[kept] + after[targets[kept]] - after[sources[kept]]
    return list(
        zip(*(column.tolist() for column in (sources[kept], targets[kept], lattice.words[kept], losses)), strict=True)
    )


def _depths(sources: Integers, targets: Integers, states: int) -> Integers:
    """The most arcs on any way to each state."""
    depths, waiting = np.zeros(states, int), np.bincount(targets, minlength=states)
    while len(sources):
        ready = waiting[sources] == 0
        if not ready.any():
            raise UserError("a lattice has a cycle, so its archive is damaged. Decode again.")
        np.maximum.at(depths, targets[ready], depths[sources[ready]] + 1)
        np.subtract.at(waiting, targets[ready], 1)
        sources, targets = sources[~ready], targets[~ready]
    return depths


def _trace_back(arrivals: Integers, sources: Integers, words: Integers, ends: Integers) -> list[list[tuple[int, ...]]]:
    """Arc -1, which marks a start, must have no word."""
    settings = np.arange(arrivals.shape[1])
    states = np.repeat(ends[:, None], len(settings), axis=1)
    steps = [np.zeros_like(states)]
    while ((arcs := arrivals[states, settings]) >= 0).any():
        steps.append(words[arcs])
        states = np.where(arcs >= 0, sources[arcs], states)
    return [[tuple(filter(None, path)) for path in paths] for paths in np.stack(steps[::-1], axis=-1).tolist()]
