from itertools import pairwise, product

import numpy as np
import pytest

from steps_py.algorithms.nnet import segments as columns
from steps_py.algorithms.nnet.mmi import denominator_graph, numerator_graph, occupancies


def table(starts, entries, loops):
    return np.column_stack([starts, entries, loops, np.zeros((len(starts), 3), int)])


def by_enumeration(graph, likelihoods):
    arcs = np.tile(graph.leak, (len(graph.pdfs), 1))
    np.add.at(arcs, tuple(graph.ends.T), graph.weights)
    total, shares, frames = 0, np.zeros_like(likelihoods), np.arange(len(likelihoods))
    for path in map(list, product(range(len(graph.pdfs)), repeat=len(frames))):
        if ((graph.spans[path, 0] <= frames) & (frames <= graph.spans[path, 1])).all():
            weight = graph.initial[path[0]] * graph.final[path[-1]] * np.prod([arcs[pair] for pair in pairwise(path)])
            weight *= likelihoods[frames, graph.pdfs[path]].prod()
            total += weight
            shares[frames, graph.pdfs[path]] += weight
    return np.log(total), shares / total


@pytest.mark.parametrize(
    "graph",
    [
        denominator_graph({(0, 1, 2): 3, (2, 3, 0): 1, (2, 3, 2): 2}, 4, 0.5),
        numerator_graph(table([0, 3], [0, 2], [1, 3]), 5, 1),
        numerator_graph(table([0, 2], [1, 1], [1, 1]), 5, 9),
    ],
)
def test_forward_backward_sums_every_path(graph):
    likelihoods = np.random.default_rng(0).uniform(0.01, 1, (5, 4)).astype(np.float32)
    total, shares = by_enumeration(graph, likelihoods)
    found = np.zeros_like(likelihoods)
    assert occupancies(graph, likelihoods, found) == pytest.approx(total, abs=1e-5)
    np.testing.assert_allclose(found, shares, atol=1e-5)


def test_no_tolerance_gives_the_alignment_and_too_few_frames_nothing():
    segments, likelihoods = table([0, 1, 4], [0, 2, 0], [1, 3, 1]), np.full((6, 4), 1e-13, np.float32)
    occupancies(numerator_graph(segments, 6, 0), likelihoods, found := np.zeros_like(likelihoods))
    assert found.argmax(axis=1).tolist() == columns.frame_pdfs(segments, 6).tolist() == [0, 2, 3, 3, 0, 1]
    assert occupancies(numerator_graph(segments, 2, 9), likelihoods[:2], found) == -np.inf


@pytest.mark.parametrize("seed", range(20))
def test_retiming_keeps_every_segment_that_fits(seed):
    rng = np.random.default_rng(seed)
    starts = np.cumsum([0, *rng.integers(1, 9, 12)])
    factor = rng.uniform(0.15, 1.3)
    frames = int(np.ceil(starts[-1] * factor))
    moved = columns.retime(table(starts[:-1], range(12), range(12)), factor, frames)
    assert len(moved) == min(12, frames) and moved[0, 0] == 0 and (np.diff(moved[:, 0], append=frames) > 0).all()


def test_a_cut_starts_within_its_first_segment():
    assert columns.cut(table([0, 4, 9, 12], range(4), range(4)), 5, 12)[:, :2].tolist() == [[0, 1], [4, 2]]
