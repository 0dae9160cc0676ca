"""What the trainer expects of a network, and the one way in which networks are run.

A network is made as `Network(inputs, outputs, **options)` and called as `network(features, lengths, state)`. Its
attribute `subsampling` (1) says how many frames give one output, and `context` (0) how many extra frames it wants on
each side. A network of several experts lists the streams of each in `experts`, and has an axis for them before the
states.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from steps_py.rounding import divide_up


class Output(NamedTuple):
    logits: Tensor  # (utterances, frames / subsampling, states)
    state: Any = None  # tensors, in any nesting, for the next chunk
    bottleneck: Tensor | None = None  # (utterances, frames / subsampling, any); auxiliary targets are predicted from it
    loss: Tensor | None = None  # added to the loss per frame


def subsampling_of(network: nn.Module) -> int:
    return int(getattr(network, "subsampling", 1))


def valid_frames(lengths: Tensor, frames: int) -> Tensor:
    """Flags shaped (utterances, frames)."""
    return torch.arange(frames, device=lengths.device) < lengths[:, None]


def run_network(network: nn.Module, features: Tensor, lengths: Tensor, chunk: int = 0) -> Output:
    """Each utterance is extended by its edge frames. The state passes between chunks of outputs, gradients do not."""
    context = int(getattr(network, "context", 0))
    subsampling = subsampling_of(network)
    frames = divide_up(features.shape[1], subsampling) * subsampling
    extended = _extended(features, lengths, frames, context)
    chunk_frames = chunk * subsampling if chunk else frames
    parts = []
    state = None
    for start in range(0, frames, chunk_frames):
        size = min(chunk_frames, frames - start)
        result = network(extended[:, start : start + size + 2 * context], (lengths - start).clamp(0, size), state)
        part = result if isinstance(result, Output) else Output(result)
        if part.logits.shape[:2] != (len(features), size // subsampling):
            raise ValueError(
                f"{size} frames at subsampling {subsampling} must give logits shaped "
                f"({len(features)}, {size // subsampling}, states), not {tuple(part.logits.shape)}"
            )
        parts.append(part)
        state = tree_map_only(Tensor, Tensor.detach, part.state)
    return _joined(parts, state)


def _extended(features: Tensor, lengths: Tensor, frames: int, context: int) -> Tensor:
    """Frames from -context to frames + context. Each utterance's first and last stand for those outside it."""
    positions = torch.arange(-context, frames + context, device=features.device).clamp(min=0)
    positions = torch.minimum(positions, lengths[:, None] - 1)
    rows = torch.arange(len(features), device=features.device)[:, None]
    return features[rows, positions]


def _joined(parts: list[Output], state: Any) -> Output:
    if len(parts) == 1:
        return parts[0]
    bottlenecks = [part.bottleneck for part in parts if part.bottleneck is not None]
    losses = [part.loss for part in parts if part.loss is not None]
    return Output(
        torch.cat([part.logits for part in parts], 1),
        state,
        torch.cat(bottlenecks, 1) if bottlenecks else None,
        torch.stack(losses).mean() if losses else None,
    )
