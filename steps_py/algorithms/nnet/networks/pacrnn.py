"""PAC-RNN: a correction network that classifies, and a prediction network, each feeding the other."""

import torch
from torch import Tensor, nn

from steps_py.algorithms.nnet.contract import Output
from steps_py.algorithms.nnet.networks.layers import ACTIVATIONS, splice, spliced_frames
from steps_py.algorithms.nnet.networks.looped import LoopedProduct

# The last predictions, newest first; and the LSTM's output and cell.
State = tuple[Tensor, Tensor, Tensor]


class PacRnn(nn.Module):
    """`loop=False` hides the correction network from the prediction network.

    With several `bases`, the prediction also weights as many versions of the correction network's last layer.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        correction: str = "dnn",
        width: int = 256,
        cells: int = 0,
        projection: int = 64,
        bottleneck: int = 32,
        history: int = 10,
        loop: bool = True,
        bases: int = 1,
        context: int = 7,
        lstm_context: int = 2,
        subsampling: int = 1,
        activation: str = "relu",
    ) -> None:
        super().__init__()
        if correction not in ("dnn", "lstm") or (correction == "lstm" and lstm_context > context):
            raise ValueError("correction must be dnn or lstm, and lstm_context no more than context")
        self.context, self.subsampling, self.bases = context, subsampling, bases
        self.is_lstm, self.activation = correction == "lstm", ACTIVATIONS[activation]()
        self.hidden = hidden = cells or width // 2 if self.is_lstm else width
        window = inputs * spliced_frames(context, subsampling)
        self.unseen = inputs * (context - lstm_context) if self.is_lstm else 0  # on each side of the window
        self.remembered, gates = history * bottleneck, 4 if self.is_lstm else 1
        self.correct_input = nn.Linear(window - 2 * self.unseen, gates * hidden)
        self.correct_feedback = nn.Linear(self.remembered + self.is_lstm * hidden, gates * hidden, bias=False)
        self.predict_input = nn.Linear(window, width)
        self.project = nn.Linear(hidden, projection) if loop else None
        self.predict_feedback = nn.Linear(projection, width, bias=False) if loop else None
        self.narrow = nn.Linear(width, bottleneck)
        self.second = nn.Linear(hidden, bases * hidden) if bases > 1 or not self.is_lstm else None
        self.choose_bases = nn.Linear(bottleneck, bases) if bases > 1 else None
        self.output = nn.Linear(hidden, outputs)

    def forward(self, features: Tensor, lengths: Tensor, state: State | None) -> Output:
        window = splice(features, self.context, self.subsampling).transpose(0, 1).contiguous()
        own_input = self.correct_input(window[..., self.unseen : window.shape[2] - self.unseen])
        if state is None:
            resting = own_input.new_zeros(len(features), self.hidden)
            state = own_input.new_zeros(len(features), self.remembered), resting, resting
        hidden, predictions, state = self._loop(own_input, self.predict_input(window), state)
        factors = predictions.sigmoid()
        return Output(self.classify(hidden, factors).transpose(0, 1), state, factors.transpose(0, 1))

    def classify(self, hidden: Tensor, factors: Tensor) -> Tensor:
        if self.second:
            hidden = self.second(hidden)
            if self.choose_bases:
                shares = self.choose_bases(factors).softmax(-1).to(hidden.dtype)
                hidden = (hidden.unflatten(-1, (self.bases, -1)) * shares[..., None]).sum(-2)
            hidden = self.activation(hidden)
        return torch.as_tensor(self.output(hidden))

    def _loop(self, correction_input: Tensor, prediction_input: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        """Only the products that depend on the frame before are left in here. Arrays have time first."""

        def looped(layer: nn.Linear) -> LoopedProduct:
            return LoopedProduct(
                layer.bias.to(correction_input.dtype).expand(*correction_input.shape[:2], -1), layer.weight
            )

        correct, narrow = LoopedProduct(correction_input, self.correct_feedback.weight), looped(self.narrow)
        if self.project and self.predict_feedback:
            project, predict = looped(self.project), LoopedProduct(prediction_input, self.predict_feedback.weight)
        past, hidden, cell = state
        hiddens, predictions = [], []
        for alone in prediction_input.unbind():
            if self.is_lstm:
                gates = correct(torch.cat([past, hidden], 1))
                admit, keep, emit = gates[:, self.hidden :].sigmoid().chunk(3, 1)
                cell = torch.addcmul(keep * cell, admit, gates[:, : self.hidden].tanh())
                hidden = emit * cell.tanh()
            else:
                hidden = self.activation(correct(past))
            prediction = narrow(self.activation(predict(project(hidden)) if self.project else alone))
            past = torch.cat([prediction, past[:, : self.remembered - prediction.shape[1]]], 1)
            hiddens.append(hidden)
            predictions.append(prediction)
        return torch.stack(hiddens), torch.stack(predictions), (past, hidden, cell)
