import numpy as np
import pytest

from steps_py.algorithms.adaptation import RegressionTree, Statistics, map_means
from steps_py.algorithms.gmm import StateGaussians

RNG = np.random.default_rng(0)
GAUSSIANS = StateGaussians(
    np.full(40, 0.5), RNG.normal(0, 3, (40, 3)), RNG.uniform(0.5, 2, (40, 3)), np.arange(0, 41, 2)
)
TREE = RegressionTree(GAUSSIANS, np.array([2, 2, 2]), np.arange(40) // 20)


def statistics_of(means, counts):
    return Statistics(counts, counts[:, None] * means)


def test_statistics_match_a_plain_loop():
    frames, states, weights = RNG.normal(0, 3, (50, 3)), RNG.integers(20, size=50), RNG.random(50)
    ours, plain = Statistics.empty(GAUSSIANS), Statistics.empty(GAUSSIANS)
    ours.add(GAUSSIANS, frames, states, weights)
    for frame, state, weight in zip(frames, states, weights, strict=True):
        own = slice(2 * state, 2 * state + 2)
        precisions = GAUSSIANS.precisions[own]
        densities = (precisions**0.5 * np.exp(-precisions * (frame - GAUSSIANS.means[own]) ** 2 / 2)).prod(axis=1)
        plain.counts[own] += weight * densities / densities.sum()
        plain.sums[own] += np.outer(weight * densities / densities.sum(), frame)
    np.testing.assert_allclose(ours.counts, plain.counts, atol=1e-9)
    np.testing.assert_allclose(ours.sums, plain.sums, atol=1e-9)


def test_each_class_finds_its_own_transform():
    moved = GAUSSIANS.with_transformed_means(RNG.normal(size=(2, 3, 4)), TREE.leaves).means
    means, transforms = TREE.mllr(statistics := statistics_of(moved, np.full(40, 50.0)), 100, 0)
    np.testing.assert_allclose(means, moved, atol=1e-5)
    assert transforms == 2 and statistics.gain(GAUSSIANS, means) > statistics.gain(
        GAUSSIANS, (means + GAUSSIANS.means) / 2
    )
    assert TREE.mllr(statistics, 1500, 0)[1] == 1 and TREE.mllr(statistics, 2500, 0)[1] == 0


@pytest.mark.parametrize("frames", [0, 1, 500])
def test_too_few_gaussians_or_frames_move_the_means_a_little(frames):
    means, _ = TREE.mllr(statistics_of(GAUSSIANS.means + 1, frames * np.eye(40)[3]), 100, 300)
    shifts = means - GAUSSIANS.means
    assert np.abs(shifts).max() <= 1.5 * bool(frames) and (shifts[3] > 0).all() == bool(frames)


def test_map_by_hand():
    assert map_means(
        np.array([[0.0], [5.0]]), statistics_of(np.array([[4.0], [9.0]]), np.array([30.0, 0])), 10
    ).tolist() == [
        [3],
        [5],
    ]
