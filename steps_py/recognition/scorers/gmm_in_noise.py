"""A GMM of clean speech that allows for each utterance's noise."""

import io
from collections.abc import Iterable

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.gmm import StateScorer
from steps_py.algorithms.missing_data import soft_mask, state_scores
from steps_py.files import converted
from steps_py.kaldi.binary import read_vector
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.programs import output_of
from steps_py.recognition.log_mel import cepstra_of
from steps_py.recognition.scorers.gmm import GmmScorer

_FRAMES_AT_ONCE = 500


class GmmInNoise(GmmScorer):
    """VTS, VPS or PMC: the Gaussians are moved into the utterance's noise and channel."""

    def load(self) -> None:
        super().load()
        occupancies = self.file("occupancies")
        self._counts = read_vector(io.BytesIO(output_of(["copy-vector", occupancies, "-"])), occupancies)
        self._cepstra = cepstra_of(converted(self.entry.options["features"], Stage))

    def scores(self, frames: Floats) -> Iterable[Floats]:
        from steps_py.algorithms.compensation.models import compensate_gaussians

        method = self.entry.options["method"]
        iterations = self.entry.options["iterations"]
        moved = compensate_gaussians(self.gaussians, self._counts, frames, self._cepstra, method, iterations)
        return StateScorer(moved).blocks(frames)


class MissingDataScorer(GmmScorer):
    """The bands that noise dominates are marginalised."""

    def load(self) -> None:
        from steps_py.algorithms.auditory import band_groups

        super().load()
        self._bands = len(band_groups(self.entry.options["sample_frequency"], 1)[0])

    def scores(self, frames: Floats) -> Iterable[Floats]:
        mask = soft_mask(frames[:, : self._bands])
        for first in range(0, len(frames), _FRAMES_AT_ONCE):
            block = slice(first, first + _FRAMES_AT_ONCE)
            yield state_scores(self.gaussians, frames[block], mask[block])
