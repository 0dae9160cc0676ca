"""Parts that several networks share."""

from itertools import pairwise

from torch import Tensor, nn

# The clipped ReLU keeps recurrent loops bounded, as the papers' sigmoid does, and trains much sooner.
ACTIVATIONS: dict[str, type[nn.Module]] = {"relu": nn.ReLU6, "sigmoid": nn.Sigmoid}


def splice(features: Tensor, context: int, subsampling: int) -> Tensor:
    """For each output, the frames that it stands for and `context` more on each side, in one row."""
    windows = features.unfold(1, spliced_frames(context, subsampling), subsampling)  # (..., inputs, frames)
    return windows.transpose(2, 3).flatten(2)


def spliced_frames(context: int, subsampling: int) -> int:
    return 2 * context + subsampling


def dense_layers(sizes: list[int], activation: str) -> nn.Sequential:
    layers = nn.Sequential()
    for inputs, outputs in pairwise(sizes):
        layers.append(nn.Linear(inputs, outputs))
        layers.append(ACTIVATIONS[activation]())
    return layers


def as_image(features: Tensor) -> Tensor:
    """From (utterances, frames, bands) to (utterances, 1, frames, bands), laid out as CPU convolutions are fastest."""
    return features[..., None].permute(0, 3, 1, 2)


def as_frames(maps: Tensor) -> Tensor:
    """From (utterances, filters, frames, bands) to (utterances, frames, bands * filters)."""
    return maps.permute(0, 2, 3, 1).flatten(2)
