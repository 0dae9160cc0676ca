"""A network with what surrounds it: normalisation, state priors, and the heads that predict auxiliary targets."""

from collections.abc import Iterator, Mapping
from typing import Literal

import torch
from torch import Tensor, nn

from steps_py.algorithms.nnet.contract import Output, run_network, subsampling_of, valid_frames
from steps_py.rounding import divide_up

# Long recordings are run in overlapping pieces, in outputs.
_PIECE = 600
_OVERLAP = 50

Quantity = Literal["likelihoods", "posteriors", "log-posteriors", "bottleneck"]


class AcousticModel(nn.Module):
    mean: Tensor
    deviation: Tensor
    log_priors: Tensor

    def __init__(self, network: nn.Module, inputs: int, outputs: int, centred: bool, heads: Mapping[str, int]) -> None:
        """A `centred` model subtracts each utterance's own mean."""
        super().__init__()
        self.network = network
        self.centred = centred
        self.subsampling = subsampling_of(network)
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("deviation", torch.ones(inputs))
        self.register_buffer("log_priors", torch.zeros(outputs))
        # A trial run finds a faulty network before training starts, and shows the size of its bottleneck.
        with torch.no_grad():
            trial = run_network(network.eval(), torch.zeros(2, 12, inputs), torch.tensor([12, 7]))
        if trial.logits.shape[-1] != outputs:
            raise ValueError(f"it gives {trial.logits.shape[-1]} logits, not {outputs}")
        self.bottleneck_size = 0 if trial.bottleneck is None else trial.bottleneck.shape[2]
        if heads and not self.bottleneck_size:
            raise ValueError("it returns no bottleneck, from which auxiliary targets would be predicted")
        self.heads = nn.ModuleDict({name: nn.Linear(self.bottleneck_size, size) for name, size in heads.items()})

    def normalised(self, features: Tensor, lengths: Tensor) -> Tensor:
        if self.centred:
            valid = valid_frames(lengths, features.shape[1])
            totals = features.where(valid[..., None], 0).sum(1, keepdim=True)
            features = features - totals / lengths[:, None, None]
        return (features - self.mean) / self.deviation

    def forward(
        self, features: Tensor, lengths: Tensor, kept: Tensor | None = None, chunk: int = 0
    ) -> tuple[Output, dict[str, Tensor]]:
        """`kept` is zero where features are masked."""
        features = self.normalised(features, lengths)
        if kept is not None:
            features = features * kept
        output = run_network(self.network, features, lengths, chunk)
        return output, {name: head(output.bottleneck) for name, head in self.heads.items()}

    @torch.inference_mode()
    def blocks(self, features: Tensor, quantity: Quantity) -> Iterator[Tensor]:
        """Consecutive blocks of outputs for one utterance, whose features are shaped (frames, inputs)."""
        for start in range(0, divide_up(len(features), self.subsampling), _PIECE):
            first = max(0, start - _OVERLAP)
            piece = features[first * self.subsampling : (start + _PIECE + _OVERLAP) * self.subsampling]
            piece = piece.to(self.mean.device)
            output, _ = self(piece[None], torch.tensor([len(piece)], device=piece.device))
            values = output.bottleneck if quantity == "bottleneck" else output.logits.log_softmax(-1)
            values = values[0, start - first : start - first + _PIECE]
            if quantity == "likelihoods":
                values = _mean_of_experts(values) - self.log_priors
            elif quantity == "posteriors":
                values = values.exp()
            yield values.flatten(1).cpu()


def _mean_of_experts(log_posteriors: Tensor) -> Tensor:
    """From (frames, experts, states) to (frames, states), which a network without experts gives already."""
    if log_posteriors.ndim == 2:
        return log_posteriors
    return torch.log(log_posteriors.exp().mean(1) + 1e-30)
