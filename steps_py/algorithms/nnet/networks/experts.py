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
        self.context = context
        self.subsampling = subsampling
        self.widths = _stream_widths(streams, inputs)
        self.experts = _subsets(subsets, len(self.widths))
        self.experts_of_stream: list[list[int]] = [[] for _ in self.widths]
        frames = spliced_frames(context, subsampling)
        fan_ins = torch.zeros(len(self.experts))
        for expert, subset in enumerate(self.experts):
            for stream in subset:
                self.experts_of_stream[stream - 1].append(expert)
                fan_ins[expert] += frames * self.widths[stream - 1]

        # The first layer is kept by stream, so that one product serves all the experts that see a stream.
        self.first = nn.ParameterList()
        for size, experts in zip(self.widths, self.experts_of_stream, strict=True):
            weights = torch.randn(len(experts), frames * size, width)
            self.first.append(weights / fan_ins[experts, None, None].sqrt())
        sizes = [width, bottleneck, outputs] if bottleneck else [width, outputs]
        self.later = nn.ParameterList()
        for fan_in, fan_out in pairwise(sizes):
            self.later.append(torch.randn(len(self.experts), fan_in, fan_out) / fan_in**0.5)
        self.biases = nn.ParameterList(torch.zeros(len(self.experts) * size) for size in sizes)

    def forward(self, features: Tensor, lengths: Tensor, state: None) -> Output:
        hidden = self._first_layer(features)  # (experts, utterances * frames, width)
        for layer, weights in enumerate(self.later, 1):
            below = hidden
            bias = self.biases[layer].view(len(self.experts), 1, -1)
            hidden = torch.baddbmm(bias, below, weights)
        has_bottleneck = len(self.later) > 1
        bottleneck = _by_utterance(below, len(features)).flatten(2) if has_bottleneck else None
        return Output(_by_utterance(hidden, len(features)), bottleneck=bottleneck)

    def _first_layer(self, features: Tensor) -> Tensor:
        totals: list[Tensor] = list(self.biases[0].view(len(self.experts), -1))
        streams = torch.split(features, self.widths, 2)
        for stream, weights, experts in zip(streams, self.first, self.experts_of_stream, strict=True):
            window = splice(stream, self.context, self.subsampling).flatten(0, 1)
            parts = torch.bmm(window.expand(len(experts), -1, -1), weights)
            for expert, part in zip(experts, parts, strict=True):
                totals[expert] = part + totals[expert].to(part.dtype)
        return torch.stack(totals).relu_()


def _by_utterance(values: Tensor, utterances: int) -> Tensor:
    """From (experts, utterances * frames, size) to (utterances, frames, experts, size)."""
    return torch.unflatten(values, 1, (utterances, -1)).permute(1, 2, 0, 3)


def _stream_widths(streams: int | Sequence[int], inputs: int) -> list[int]:
    widths = [inputs // streams] * streams if isinstance(streams, int) else list(streams)
    if widths and widths[-1] == -1:
        widths[-1] = inputs - sum(widths[:-1])
    if sum(widths) != inputs or min(widths) < 1:
        raise ValueError(f"streams={streams} do not add up to the {inputs} features")
    return widths


def _subsets(asked: str | Sequence[Sequence[int]], streams: int) -> list[list[int]]:
    numbers = range(1, streams + 1)
    if asked == "single":
        return [[stream] for stream in numbers]
    if asked == "all" and streams <= _MOST_STREAMS_FOR_ALL_SUBSETS:
        # Stored weights rely on this order: [1], [2], [1, 2], [3], [1, 3] and so on.
        subsets: list[list[int]] = [[]]
        for stream in numbers:
            subsets += [[*subset, stream] for subset in subsets]
        return subsets[1:]
    if isinstance(asked, str) or not asked or not all(subset and set(subset) <= set(numbers) for subset in asked):
        raise ValueError(f"subsets must be single, all (of up to 6 streams), or lists of streams from 1 to {streams}")
    return [sorted(set(subset)) for subset in asked]
