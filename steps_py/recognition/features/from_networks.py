"""Features that are a network's outputs, as they are or decorrelated for a GMM."""

from collections.abc import Iterable

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.errors import UserError
from steps_py.files import converted
from steps_py.kaldi.archives import map_matrices
from steps_py.kaldi.kept_pipeline import READ, WRITE
from steps_py.recognition.batch import Batch, Features
from steps_py.recognition.experts import ChosenExperts
from steps_py.recognition.features.streams import side_by_side
from steps_py.recognition.kinds import FeatureSource, ScorerWithOutputs

# Differences among smaller posteriors say nothing about the speech, but their logarithms would dominate the variance.
_LEAST_POSTERIOR = 1e-6


class NetworkOutputs(FeatureSource):
    """Its input is a chain that ends in a network."""

    def load(self) -> None:
        network = self.input.scorer
        if not isinstance(network, ScorerWithOutputs):
            raise UserError("only a network's outputs can be features")
        self._network = network
        self._quantity = self.entry.options["output"]
        network.check_gives(self._quantity)
        self.subsampling = network.subsampling
        self.frame_seconds = self.input.frame_seconds * network.subsampling

    def outputs(self, frames: Floats) -> Iterable[Floats]:
        return self._network.outputs(frames, self._quantity)

    def features(self, batch: Batch, route: str) -> Features:
        inputs = self.input.features(batch).frames
        return Features({key: np.concatenate(list(self.outputs(frames))) for key, frames in inputs.items()})


class TandemFeatures(FeatureSource):
    """The mean log posteriors of some experts of its inputs, after a Karhunen-Loève transform."""

    def load(self) -> None:
        self.frame_seconds = self.input.frame_seconds
        self._experts = converted(self.entry.options["experts"], ChosenExperts)

    def features(self, batch: Batch, route: str) -> Features:
        posteriors = side_by_side([chain.features(batch) for chain in self.inputs]).frames
        logs = {key: mean_log_posteriors(self._experts, key, frames) for key, frames in posteriors.items()}
        transform = self.loading.keep_running(["transform-feats", self.file("klt"), READ, WRITE])
        return Features(map_matrices(transform, logs))


def mean_log_posteriors(experts: ChosenExperts, key: str, frames: Floats) -> Floats:
    return np.asarray(np.log(experts.posteriors(key, frames) + _LEAST_POSTERIOR).mean(axis=1))
