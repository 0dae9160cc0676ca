"""A Kaldi GMM."""

from collections.abc import Iterable
from pathlib import Path

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.gmm import StateScorer
from steps_py.kaldi.gmm_files import read_gaussians
from steps_py.recognition.kinds import Scorer, Scoring


class GmmScorer(Scorer):
    def load(self) -> None:
        self.gaussians = read_gaussians(self.file("model"))
        self._states = StateScorer(self.gaussians)

    def scores(self, frames: Floats) -> Iterable[Floats]:
        return self._states.blocks(frames)


def load_gmm_scoring(model: Path) -> Scoring:
    states = StateScorer(read_gaussians(model))
    return lambda key, frames: states.blocks(frames)
