"""Features with the noise taken out, by VPS, VTS or CDCN."""

from steps_py.algorithms.compensation.features import Compensator
from steps_py.files import converted
from steps_py.kaldi.archives import map_matrices
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.gmm_files import read_mixture
from steps_py.kaldi.kept_pipeline import READ, WRITE
from steps_py.recognition.batch import Batch, Features
from steps_py.recognition.kinds import FeatureStage
from steps_py.recognition.log_mel import cepstra_of
from steps_py.recognition.options import CompensateOptions


class Compensation(FeatureStage):
    def load(self) -> None:
        options = self.options(CompensateOptions)
        method = f"vts{options.order}" if options.method == "vts" else options.method
        cepstra = cepstra_of(converted(self.entry.options["features"], Stage))
        prior = read_mixture(self.file("prior"))
        self.compensator = Compensator(prior, cepstra, method, options.iterations, options.remove_channel)

    def apply(self, batch: Batch, features: Features) -> Features:
        clean = {key: self.compensator(frames)[0] for key, frames in features.frames.items()}
        # The step stores these features compressed, so that is how a model has seen them.
        as_stored = self.loading.keep_running(
            ["copy-feats", "--compress=true", READ, WRITE], ["copy-feats", READ, WRITE]
        )
        return Features(map_matrices(as_stored, clean))
