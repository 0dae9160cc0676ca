"""Small networks that each see a subset of the input's streams, trained side by side."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from steps_py.algorithms.nnet.contract import Output
from steps_py.algorithms.nnet.networks.layers import splice, spliced_frames

_MOST_STREAMS_FOR_ALL_SUBSETS = 6


class Experts(nn.Module):
    """`streams` is a number of equal parts of the features, or a list of their widths; a last one of -1 takes the rest.

    `subsets` is all, single, or a list of lists of streams, counted from 1. Experts share no weights, so each learns
    as it would alone; but they share the data and every large product.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        streams: int | Sequence[int] = 4,
        subsets: str | Sequence[Sequence[int]] = "all",
        width: int = 192,
        bottleneck: int = 0,
        context: int = 4,
        subsampling: int = 1,
    ) -> None:
        super().__init__()
        self.widths = [inputs // streams] * streams if isinstance(streams, int) else list(streams)
        if self.widths[-1:] == [-1]:
            self.widths[-1] = inputs - sum(self.widths[:-1])
        if sum(self.widths) != inputs or min(self.widths) < 1:
            raise ValueError(f"streams={streams} do not add up to the {inputs} features")
        self.context, self.subsampling, self.experts = context, subsampling, _subsets(subsets, len(self.widths))
        count, frames = len(self.experts), spliced_frames(context, subsampling)
        self.users = [[e for e, own in enumerate(self.experts) if s in own] for s in range(1, len(self.widths) + 1)]
        fan_ins = torch.tensor([frames * sum(self.widths[s - 1] for s in own) for own in self.experts])
        self.first = nn.ParameterList(
            torch.randn(len(users), frames * size, width) / fan_ins[users, None, None].sqrt()
            for size, users in zip(self.widths, self.users, strict=True)
        )
        sizes = [width, *filter(None, [bottleneck]), outputs]
        self.later = nn.ParameterList(torch.randn(count, a, b) / a**0.5 for a, b in pairwise(sizes))
        self.biases = nn.ParameterList(torch.zeros(count * size) for size in sizes)

    def forward(self, features: Tensor, lengths: Tensor, state: None) -> Output:
        totals: list[Tensor] = list(self.biases[0].view(len(self.experts), -1))
        for stream, weights, users in zip(torch.split(features, self.widths, 2), self.first, self.users, strict=True):
            window = splice(stream, self.context, self.subsampling).flatten(0, 1)
            for expert, part in zip(users, torch.bmm(window.expand(len(users), -1, -1), weights), strict=True):
                totals[expert] = part + totals[expert].to(part.dtype)
        hidden = torch.stack(totals).relu_()
        for weights, bias in zip(self.later, list(self.biases)[1:], strict=True):
            last, hidden = hidden, torch.baddbmm(bias.view(len(weights), 1, -1), hidden, weights)
        logits, last = (torch.unflatten(x, 1, (len(features), -1)).permute(1, 2, 0, 3) for x in (hidden, last))
        return Output(logits, bottleneck=last.flatten(2) if len(self.later) > 1 else None)


def _subsets(asked: str | Sequence[Sequence[int]], streams: int) -> list[list[int]]:
    numbers = range(1, streams + 1)
    if asked == "single":
        return [[stream] for stream in numbers]
    if asked == "all" and streams <= _MOST_STREAMS_FOR_ALL_SUBSETS:
        return [[stream for stream in numbers if bits >> stream - 1 & 1] for bits in range(1, 1 << streams)]
    if isinstance(asked, str) or not asked or not all(subset and set(subset) <= set(numbers) for subset in asked):
        raise ValueError(f"subsets must be single, all (of up to 6 streams), or lists of streams from 1 to {streams}")
    return [sorted(set(subset)) for subset in asked]
