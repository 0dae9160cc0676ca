import pkgutil

import pytest
import torch
from plain_pacrnn import plain_pacrnn

from steps_py.algorithms.nnet.contract import run_network
from steps_py.algorithms.nnet.model import AcousticModel
from steps_py.algorithms.nnet.networks import NETWORKS
from steps_py.algorithms.nnet.networks.pacrnn import PacRnn


@pytest.mark.parametrize("correction", ["dnn", "lstm"])
@pytest.mark.parametrize("truncation", [0, 4])
@pytest.mark.parametrize("options", [{}, {"loop": False}, {"bases": 3, "activation": "sigmoid", "subsampling": 2}])
def test_pacrnn_equals_the_plain_loop_in_outputs_and_gradients(correction, truncation, options):
    torch.manual_seed(0)
    sizes = {"width": 12, "projection": 5, "bottleneck": 4, "history": 3, "context": 2, "lstm_context": 1}
    network = PacRnn(6, 7, correction, **sizes, **options).double()
    features = torch.randn(3, 22, 6, dtype=torch.double)
    ours = run_network(network, features, torch.full([3], 22), truncation)
    plain = plain_pacrnn(network, features[:, torch.arange(-2, 24).clamp(0, 21)], truncation)
    torch.testing.assert_close((ours.logits, ours.bottleneck), plain)
    gradients = [
        torch.autograd.grad(logits.sin().sum() + factors.square().sum(), list(network.parameters()))
        for logits, factors in ((ours.logits, ours.bottleneck), plain)
    ]
    torch.testing.assert_close(*gradients)


def small(name, subsampling=3):
    torch.manual_seed(0)
    return pkgutil.resolve_name(NETWORKS[name])(23, 5, width=32, subsampling=subsampling).eval()


@pytest.mark.parametrize("name", sorted(set(NETWORKS) - {"experts"}))
@pytest.mark.parametrize(("subsampling", "length"), [(1, 17), (3, 17), (3, 1)])
def test_padding_and_neighbours_do_not_change_an_utterance(name, subsampling, length):
    model, features = AcousticModel(small(name, subsampling), 23, 5, True, {}).eval(), torch.randn(2, 40, 23)
    together = model(features, torch.tensor([length, 40]))[0].logits[0, : -(-length // subsampling)]
    torch.testing.assert_close(
        together.log_softmax(1), torch.cat(list(model.blocks(features[0, :length], "likelihoods")))
    )


@pytest.mark.parametrize("name", sorted(set(NETWORKS) - {"conformer", "experts"}))
def test_the_state_carries_over_between_chunks(name):
    network, features, lengths = small(name), torch.randn(2, 50, 23), torch.tensor([50, 31])
    torch.testing.assert_close(*(run_network(network, features, lengths, chunk).logits for chunk in (0, 4)))


def test_a_long_recording_is_run_in_pieces_that_join():
    model, features = AcousticModel(small("dnn"), 23, 5, False, {}), torch.randn(4000, 23)
    blocks = list(model.blocks(features, "posteriors"))
    assert len(blocks) == 3
    torch.testing.assert_close(torch.cat(blocks), model(features[None], torch.tensor([4000]))[0].logits[0].softmax(1))
