"""Parts that several networks share."""

from itertools import pairwise

from torch import Tensor, nn

# The clipped ReLU keeps recurrent loops bounded, as the papers' sigmoid does, and trains much sooner.
ACTIVATIONS: dict[str, type[nn.Module]] = {"relu": nn.ReLU6, "sigmoid": nn.Sigmoid}


def splice(features: Tensor, context: int, subsampling: int) -> Tensor:
    """For each output, the frames that it stands for and `context` more on each side, in one row."""
    return features.unfold(1, spliced_frames(context, subsampling), subsampling).transpose(2, 3).flatten(2)


def spliced_frames(context: int, subsampling: int) -> int:
    return 2 * context + subsampling


def dense_layers(sizes: list[int], activation: str) -> nn.Sequential:
    return nn.Sequential(*(part for pair in pairwise(sizes) for part in (nn.Linear(*pair), ACTIVATIONS[activation]())))
