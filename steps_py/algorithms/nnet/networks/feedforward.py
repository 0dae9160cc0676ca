"""Networks that see a fixed window of frames."""

from torch import Tensor, nn

from steps_py.algorithms.nnet.contract import Output
from steps_py.algorithms.nnet.networks.layers import (
    ACTIVATIONS,
    as_frames,
    as_image,
    dense_layers,
    splice,
    spliced_frames,
)


class Dnn(nn.Module):
    def __init__(
        self,
        inputs: int,
        outputs: int,
        width: int = 512,
        layers: int = 3,
        bottleneck: int = 0,
        context: int = 7,
        subsampling: int = 1,
        activation: str = "relu",
    ) -> None:
        super().__init__()
        self.context = context
        self.subsampling = subsampling
        window_size = inputs * spliced_frames(context, subsampling)
        self.hidden = dense_layers([window_size] + [width] * layers, activation)
        self.narrow = nn.Linear(width, bottleneck) if bottleneck else nn.Identity()
        self.output = nn.Linear(bottleneck or width, outputs)

    def forward(self, features: Tensor, lengths: Tensor, state: None) -> Output:
        window = splice(features, self.context, self.subsampling)
        last = self.narrow(self.hidden(window))
        return Output(self.output(last), bottleneck=last)


class CnnDnn(nn.Module):
    """Two convolutions along frequency, the first across the whole window and pooled, below a DNN."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        width: int = 512,
        layers: int = 2,
        filters: int = 48,
        context: int = 7,
        subsampling: int = 1,
        activation: str = "relu",
    ) -> None:
        super().__init__()
        self.context = context
        self.subsampling = subsampling
        self.convolutions = nn.Sequential(
            nn.Conv2d(1, filters, (spliced_frames(context, subsampling), 8), (subsampling, 1)),
            nn.MaxPool2d((1, 3)),
            ACTIVATIONS[activation](),
            nn.Conv2d(filters, 2 * filters, (1, 4)),
            ACTIVATIONS[activation](),
        )
        bands = (inputs - 7) // 3 - 3  # left after a kernel of 8, pooling by 3 and a kernel of 4
        if bands < 1:
            raise ValueError(f"it needs filter banks of 19 bands or more, not {inputs}")
        self.dnn = Dnn(2 * filters * bands, outputs, width, layers, context=0, activation=activation)

    def forward(self, features: Tensor, lengths: Tensor, state: None) -> Output:
        maps = self.convolutions(as_image(features))
        return self.dnn.forward(as_frames(maps), lengths, state)
