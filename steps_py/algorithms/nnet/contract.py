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
    context, subsampling = int(getattr(network, "context", 0)), subsampling_of(network)
    frames = -(-features.shape[1] // subsampling) * subsampling
    positions = torch.arange(-context, frames + context, device=features.device).clamp(min=0)
    rows = torch.arange(len(features), device=features.device)[:, None]
    extended = features[rows, torch.minimum(positions, lengths[:, None] - 1)]
    parts, state = [], None
    for start in range(0, frames, chunk * subsampling or frames):
        size = min(chunk * subsampling or frames, frames - start)
        result = network(extended[:, start : start + size + 2 * context], (lengths - start).clamp(0, size), state)
        parts.append(result if isinstance(result, Output) else Output(result))
        if parts[-1].logits.shape[:2] != (len(features), size // subsampling):
            raise ValueError(
                f"{size} frames at subsampling {subsampling} must give logits shaped "
                f"({len(features)}, {size // subsampling}, states), not {tuple(parts[-1].logits.shape)}"
            )
        state = tree_map_only(Tensor, Tensor.detach, parts[-1].state)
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
