"""The recurrent baselines of PAC-RNN."""

from torch import Tensor, nn

from steps_py.algorithms.nnet.contract import Output
from steps_py.algorithms.nnet.networks.layers import dense_layers, splice, spliced_frames


class SimpleRnn(nn.Module):
    """A DNN whose second hidden layer also sees its own previous output."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        width: int = 512,
        context: int = 7,
        subsampling: int = 1,
        activation: str = "relu",
    ) -> None:
        super().__init__()
        self.context = context
        self.subsampling = subsampling
        self.first = dense_layers([inputs * spliced_frames(context, subsampling), width], activation)
        self.recurrent = nn.RNN(width, width, batch_first=True)
        self.output = nn.Linear(width, outputs)

    def forward(self, features: Tensor, lengths: Tensor, state: Tensor | None) -> Output:
        window = splice(features, self.context, self.subsampling)
        hidden, state = self.recurrent(self.first(window), state)
        return Output(self.output(hidden), state, hidden)


class Lstm(nn.Module):
    def __init__(
        self, inputs: int, outputs: int, width: int = 256, layers: int = 1, context: int = 2, subsampling: int = 1
    ) -> None:
        super().__init__()
        self.context = context
        self.subsampling = subsampling
        self.recurrent = nn.LSTM(inputs * spliced_frames(context, subsampling), width, layers, batch_first=True)
        self.output = nn.Linear(width, outputs)

    def forward(self, features: Tensor, lengths: Tensor, state: tuple[Tensor, Tensor] | None) -> Output:
        hidden, state = self.recurrent(splice(features, self.context, self.subsampling), state)
        return Output(self.output(hidden), state, hidden)
