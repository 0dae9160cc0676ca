import numpy as np
import pytest

from steps_py.algorithms.lattice import Lattice, best_paths, near_best


def random_lattice(rng):
    """The states are numbered in no topological order, but for the last."""
    states = int(rng.integers(2, 8))
    arcs = [(a, b) for a in range(states) for b in range(a + 1, states) for _ in range(rng.integers(b == a + 1, 3))]
    names = np.append(rng.permutation(states - 1), states - 1)
    sources, targets = names[np.array(arcs).T]
    count = len(arcs)
    return Lattice(
        states, names[0], sources, targets, rng.integers(4, size=count), rng.random(count), 20 * rng.normal(size=count)
    )


def all_paths(lattice, state):
    if state == lattice.states - 1:
        yield []
    for arc in np.flatnonzero(lattice.sources == state):
        yield from ([arc, *rest] for rest in all_paths(lattice, lattice.targets[arc]))


@pytest.mark.parametrize("seed", range(10))
def test_agrees_with_trying_every_path(seed):
    rng = np.random.default_rng(seed)
    lattices = [random_lattice(rng) for _ in range(4)]
    weights, penalties = rng.uniform(5, 20, 6), rng.uniform(-1, 2, 6)
    for lattice, found in zip(lattices, best_paths(lattices, weights, penalties), strict=True):
        for weight, penalty, words in zip(weights, penalties, found, strict=True):
            costs = lattice.graph_costs + lattice.acoustic_costs / weight + penalty * (lattice.words != 0)
            best = min(all_paths(lattice, lattice.start), key=lambda path, costs=costs: costs[path].sum())
            assert words == tuple(word for word in lattice.words[best] if word)


def test_a_lattice_without_a_path_gives_no_words():
    none, one = np.zeros(0, int), np.ones(1, int)
    empty, dead_end = Lattice(1, 0, none, none, none, none, none), Lattice(3, 0, 0 * one, one, one, one, one)
    assert best_paths([empty], np.ones(1), np.ones(1)) == [[()]]
    assert near_best(dead_end, 1, 0, 5) == []
    assert best_paths([empty, dead_end], np.ones(1), np.ones(1)) == [[()], [()]]


@pytest.mark.parametrize("seed", range(10))
def test_near_best_keeps_the_paths_in_the_beam_at_their_distances(seed):
    lattice = random_lattice(np.random.default_rng(seed))
    costs = lattice.graph_costs + lattice.acoustic_costs / 10 + 0.5 * (lattice.words != 0)
    paths = list(all_paths(lattice, lattice.start))
    best = min(costs[path].sum() for path in paths)
    wanted = sorted(costs[path].sum() - best for path in paths if costs[path].sum() < best + 2)
    sources, targets, words, losses = map(np.array, zip(*near_best(lattice, 10, 0.5, 2), strict=True))
    kept = Lattice(lattice.states, sources[0], sources, targets, words, losses, 0 * losses)
    found = sorted(losses[path].sum() for path in all_paths(kept, kept.start))
    np.testing.assert_allclose(found[: len(wanted)], wanted, atol=1e-9)
    assert losses.min() > -1e-9 and len(sources) == len({a for p in paths if costs[p].sum() < best + 2 for a in p})
