"""What a Kaldi model does to stored features: normalisation, then deltas or splicing and a matrix."""

import shlex

from steps_py.kaldi.archives import map_matrices, matrices_from, write_matrices
from steps_py.kaldi.kept_pipeline import READ, WRITE
from steps_py.kaldi.programs import Command, run
from steps_py.recognition.batch import Batch, Features
from steps_py.recognition.kinds import FeatureStage


class Normalisation(FeatureStage):
    """CMVN with each speaker's statistics."""

    def load(self) -> None:
        self._flags = shlex.split(self.entry.options["flags"])

    def apply(self, batch: Batch, features: Features) -> Features:
        does_nothing = set(self._flags) in ({"--norm-means=false"}, {"--norm-means=false", "--norm-vars=false"})
        if does_nothing:
            return features
        folder = batch.folder_with_speakers(features.frames)
        archive = write_matrices(folder / "feats", features.frames)
        if features.statistics:
            statistics = f"scp:{features.statistics}"
        else:
            statistics = f"ark:{folder}/cmvn"
            run(["compute-cmvn-stats", f"--spk2utt=ark:{folder}/spk2utt", f"ark,s,cs:{archive}", statistics])
        speakers = f"--utt2spk=ark:{folder}/utt2spk"
        return Features(matrices_from(["apply-cmvn", *self._flags, speakers, statistics, f"ark:{archive}", "ark:-"]))


class _KaldiProgram(FeatureStage):
    def command(self) -> Command:
        raise NotImplementedError

    def apply(self, batch: Batch, features: Features) -> Features:
        pipeline = self.loading.keep_running([*self.command(), READ, WRITE])
        return Features(map_matrices(pipeline, features.frames))


class Deltas(_KaldiProgram):
    def command(self) -> Command:
        return ["add-deltas", *shlex.split(self.entry.options["flags"])]

    def apply(self, batch: Batch, features: Features) -> Features:
        if self.entry.options["flags"] == "--delta-order=0":
            return features
        return super().apply(batch, features)


class Splicing(_KaldiProgram):
    def command(self) -> Command:
        return ["splice-feats", *shlex.split(self.entry.options["flags"])]


class Projection(_KaldiProgram):
    def command(self) -> Command:
        return ["transform-feats", self.file("matrix")]
