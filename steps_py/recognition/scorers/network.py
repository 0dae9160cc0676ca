"""A torch network that train-nnet made."""

from collections.abc import Iterable

import torch

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.devices import open_device
from steps_py.algorithms.nnet.model import Quantity
from steps_py.errors import UserError
from steps_py.recognition.kinds import ScorerWithOutputs
from steps_py.recognition.scorers.stored_model import load_model


class NetworkScorer(ScorerWithOutputs):
    def load(self) -> None:
        device = open_device(self.loading.device)
        self._model, self._description = load_model(self.file("description").parent, device)
        self.subsampling = self._model.subsampling

    def scores(self, frames: Floats) -> Iterable[Floats]:
        for block in self.outputs(frames, "likelihoods"):
            yield self._description.scale * block

    def outputs(self, frames: Floats, quantity: Quantity) -> Iterable[Floats]:
        for block in self._model.blocks(torch.tensor(frames), quantity):
            yield block.numpy()

    def check_gives(self, quantity: Quantity) -> None:
        if quantity == "bottleneck" and not self._model.bottleneck_size:
            raise UserError(f"the network {self._description.network} returns no bottleneck.")
