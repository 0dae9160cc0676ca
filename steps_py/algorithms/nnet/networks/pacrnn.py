"""PAC-RNN: a correction network that classifies, and a prediction network, each feeding the other.

With o(t) a window of frames and f the activation, the layers are those of PAC-RNN.ndl in CNTK's TIMIT example:

    correction   h(t) = f(W1 [o(t); b(t - 1); ...; b(t - history)]), or an LSTM on that input
                 logits(t) = W3 f(W2 h(t))
    prediction   b(t) = W6 f(W5 [o(t); W4 h(t)]), and the auxiliary targets are predicted from sigmoid(b(t))
"""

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
        self.context = context
        self.subsampling = subsampling
        self.bases = bases
        self.is_lstm = correction == "lstm"
        self.activation = ACTIVATIONS[activation]()
        self.remembered = history * bottleneck
        window = inputs * spliced_frames(context, subsampling)
        if self.is_lstm:
            hidden = cells or width // 2
            correction_size = 4 * hidden  # the cell's input and three gates
            feedback_size = self.remembered + hidden
            self.unseen = inputs * (context - lstm_context)  # values on each side of the window that it does not read
        else:
            hidden = width
            correction_size = hidden
            feedback_size = self.remembered
            self.unseen = 0
        self.hidden = hidden
        # W1 and W5 are each split in two, so that the parts for o(t) can take all frames at once.
        self.correct_input = nn.Linear(window - 2 * self.unseen, correction_size)
        self.correct_feedback = nn.Linear(feedback_size, correction_size, bias=False)
        self.predict_input = nn.Linear(window, width)
        self.project = nn.Linear(hidden, projection) if loop else None
        self.predict_feedback = nn.Linear(projection, width, bias=False) if loop else None
        self.narrow = nn.Linear(width, bottleneck)
        self.second = nn.Linear(hidden, bases * hidden) if bases > 1 or not self.is_lstm else None
        self.choose_bases = nn.Linear(bottleneck, bases) if bases > 1 else None
        self.output = nn.Linear(hidden, outputs)

    def forward(self, features: Tensor, lengths: Tensor, state: State | None) -> Output:
        window = splice(features, self.context, self.subsampling).transpose(0, 1).contiguous()
        correction_input = self.correct_input(window[..., self.unseen : window.shape[2] - self.unseen])
        if state is None:
            resting = correction_input.new_zeros(len(features), self.hidden)
            state = correction_input.new_zeros(len(features), self.remembered), resting, resting
        hidden, predictions, state = self._loop(correction_input, self.predict_input(window), state)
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
            bias = layer.bias.to(correction_input.dtype)
            return LoopedProduct(bias.expand(*correction_input.shape[:2], -1), layer.weight)

        correct = LoopedProduct(correction_input, self.correct_feedback.weight)
        narrow = looped(self.narrow)
        if self.project and self.predict_feedback:
            project = looped(self.project)
            predict = LoopedProduct(prediction_input, self.predict_feedback.weight)
        past, hidden, cell = state
        hiddens = []
        predictions = []
        for from_window in prediction_input.unbind():
            if self.is_lstm:
                hidden, cell = _lstm_step(correct(torch.cat([past, hidden], 1)), cell)
            else:
                hidden = self.activation(correct(past))
            prediction_sum = predict(project(hidden)) if self.project else from_window
            prediction = narrow(self.activation(prediction_sum))
            past = torch.cat([prediction, past[:, : self.remembered - prediction.shape[1]]], 1)
            hiddens.append(hidden)
            predictions.append(prediction)
        return torch.stack(hiddens), torch.stack(predictions), (past, hidden, cell)


def _lstm_step(sums: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The new output and cell."""
    size = cell.shape[1]
    input_gate, forget_gate, output_gate = sums[:, size:].sigmoid().chunk(3, 1)
    cell = torch.addcmul(forget_gate * cell, input_gate, sums[:, :size].tanh())
    return output_gate * cell.tanh(), cell
