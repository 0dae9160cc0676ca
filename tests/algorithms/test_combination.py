import random
import shutil
import subprocess

import numpy as np
import pytest
import torch
from scipy.stats import norm

from steps_py.algorithms import posterior_rules as rules
from steps_py.algorithms.gmm import StateGaussians
from steps_py.algorithms.missing_data import soft_mask, state_scores
from steps_py.algorithms.nnet.contract import run_network
from steps_py.algorithms.nnet.networks.experts import Experts
from steps_py.algorithms.rover import rover

POSTERIORS, PRIORS, EQUAL = np.array([[[0.8, 0.2], [0.4, 0.6]]]), np.array([0.25, 0.75]), np.array([[0.5, 0.5]])


def test_the_rules_by_hand():
    np.testing.assert_allclose(rules.sum_rule(POSTERIORS, np.array([[0.25, 0.75]])), [[0.5, 0.5]])
    # 0.32 / 0.25 against 0.12 / 0.75
    np.testing.assert_allclose(rules.product_rule(POSTERIORS, PRIORS, EQUAL), [[8 / 9, 1 / 9]])
    experts, subsets = rules.all_subsets(POSTERIORS, PRIORS, [[1], [2]])
    assert subsets == [(), (2,), (1,), (1, 2)]
    np.testing.assert_allclose(experts[0, :, 0], [0.25, 0.4, 0.8, 8 / 9])


def test_the_weights_by_hand():
    np.testing.assert_allclose(
        rules.reliability_weights(np.array([0.9, 0.2]), [(), (2,), (1,), (1, 2)]), [[0.08, 0.02, 0.72, 0.18]]
    )
    np.testing.assert_allclose(rules.reliabilities(np.array([[1.0, 1, 1], [2, 11, 1e6]])), [0.01, 1 / 3, 0.99])
    sure = np.array([[[0.9, 0.1], [0.99, 0.01], [0.5, 0.5], [0.5, 0.5]]])  # entropies 0.3251, 0.0560, 0.69, 0.69
    np.testing.assert_allclose(rules.inverse_entropy_weights(sure), [[0.1470, 0.8530, 0, 0]], atol=1e-4)
    np.testing.assert_allclose(rules.learn_weights(np.array([[1.0, 0]] * 3 + [[0, 1]])), [0.75, 0.25])


def test_an_expert_is_the_same_alone_and_sees_only_its_streams():
    together, alone = Experts(9, 5, 3, width=8), Experts(9, 5, 3, [[1, 3]], width=8)
    position, features, lengths = together.experts.index([1, 3]), torch.randn(2, 7, 9), torch.tensor([7, 7])
    for own, shared, users in zip(alone.first, together.first, together.experts_of_stream, strict=True):
        own.data = shared[[users.index(position)] if position in users else []]
    alone.later[0].data = together.later[0][[position]]
    changed = features + torch.tensor([0, 0, 0, 1, 1, 1, 0, 0, 0])
    expected = run_network(alone, changed, lengths).logits[:, :, 0]
    torch.testing.assert_close(run_network(together, features, lengths).logits[:, :, position], expected)


def sure_of(*hypotheses):
    return [[(word, 1.0) for word in words] for words in hypotheses]


def test_rover_by_hand():
    assert rover(sure_of([1, 2, 3], [1, 3], [4, 1, 5, 3], [1, 2, 6])) == [1, 2, 3]
    assert rover(sure_of([], [7], [])) == [] and rover(sure_of([], [7], [7])) == [7] and rover(sure_of([], [])) == []
    assert rover([[(1, 0.2)], [(1, 0.2)], [(2, 0.9)]], alpha=0.3) == [2]


@pytest.mark.skipif(not (shutil.which("rover") or shutil.which("sctk")), reason="needs SCTK")
@pytest.mark.parametrize("seed", range(10))
def test_rover_agrees_with_sctk(tmp_path, seed):
    """Each system errs in places of its own, and the last also where the first does, so that no vote is tied."""
    rng = random.Random(seed)
    spoken, places, hypotheses, arguments = rng.sample(range(1, 99), 24), rng.sample(range(1, 24, 3), 7), [], []
    for system in range(3):
        words = [[word] for word in spoken]
        for place in places[2 * system : 2 * system + 2]:
            words[place] = rng.choice([[], [100 + place], [spoken[place], 200 + place]])
        words[places[6]] = [300] if system != 1 else words[places[6]]
        hypotheses.append([word for slot in words for word in slot])
        lines = (f"f A {n / 10:.1f} 0.1 w{word} 1.0\n" for n, word in enumerate(hypotheses[-1]))
        (tmp_path / f"{system}.ctm").write_text("".join(lines))
        arguments += ["-h", tmp_path / f"{system}.ctm", "ctm"]
    program = ["rover"] if shutil.which("rover") else ["sctk", "rover"]
    subprocess.run([*program, *arguments, "-o", tmp_path / "out", "-m", "meth1", "-a", "1", "-c", "0"], check=True)
    theirs = [int(line.split()[4][1:]) for line in (tmp_path / "out").read_text().splitlines()]
    assert rover(sure_of(*hypotheses)) == theirs and 300 in theirs


def test_missing_data_matches_its_formula():
    rng = np.random.default_rng(0)
    gaussians = StateGaussians(
        np.full(4, 0.5), rng.uniform(1, 4, (4, 6)), rng.uniform(0.4, 1, (4, 6)), np.array([0, 2, 4])
    )
    frames, mask = rng.uniform(1, 4, (5, 1, 6)), rng.random((5, 1, 3))
    means, deviations = gaussians.means, gaussians.precisions**-0.5
    present, below = (
        norm.pdf(frames, means, deviations),
        norm.cdf(frames, means, deviations) - norm.cdf(0, means, deviations),
    )
    statics = mask * present[..., :3] + (1 - mask) * below[..., :3] / frames[..., :3]
    each = 0.5 * statics.prod(2) * np.where(mask > 0.5, present[..., 3:], 1).prod(2)
    np.testing.assert_allclose(
        state_scores(gaussians, frames[:, 0], mask[:, 0]), np.log(each.reshape(5, 2, 2).sum(2)), atol=0.02
    )
    assert soft_mask(np.array([[1.0]] * 10 + [[3.0]]))[[0, -1], 0].round(3).tolist() == [0, 1]
