"""An nnet3 or chain model, run by Kaldi's nnet3-compute as upstream's steps/nnet3/decode.sh would run it."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace

from steps_py.algorithms.arrays import Floats
from steps_py.errors import UserError
from steps_py.kaldi.archives import Matrices, matrices_in
from steps_py.kaldi.binary import matrix_chunks
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.flag_files import as_arguments
from steps_py.kaldi.ivector_dirs import EXTRACTOR_FILES
from steps_py.kaldi.kept_pipeline import LOOK_UP, PROBE_KEY, READ, WRITE, Piece
from steps_py.kaldi.programs import flags
from steps_py.recognition.batch import Batch, Features
from steps_py.recognition.features.processing import Normalisation
from steps_py.recognition.kinds import Lattices, Scorer, Scoring, Search
from steps_py.recognition.scorers.nnet3_inputs import IvectorExtractor, OnlineCmvn, StoredIvectors
from steps_py.recognition.scorers.nnet3_options import Nnet3Settings


class Nnet3Scorer(Scorer):
    """It normalises the features itself, because the i-vectors are made from those that are not normalised yet."""

    def load(self) -> None:
        settings = self.options(Nnet3Settings)
        self._settings = settings
        self.subsampling = settings.subsampling
        self._online_cmvn = None
        if "global_statistics" in self.entry.files:
            self._online_cmvn = OnlineCmvn(settings.cmvn, self.file("global_statistics"), self.loading)
        self._ivector_source = self._load_ivector_source() if settings.takes_ivectors else None
        self.needs_whole_speakers = bool(self._online_cmvn) or isinstance(self._ivector_source, IvectorExtractor)

        options = flags(use_gpu="no", use_priors=True, frame_subsampling_factor=self.subsampling)
        options += flags(**vars(settings.chunks))
        if self._ivector_source:
            options += flags(online_ivectors=LOOK_UP, online_ivector_period=self._ivector_source.period)
        self._network = self.loading.keep_running(["nnet3-compute", *options, self.file("model"), READ, WRITE])

    def _load_ivector_source(self) -> IvectorExtractor | StoredIvectors:
        if self._settings.stored_period:
            return StoredIvectors(self.file("ivectors"), self._settings.stored_period)
        if not self._settings.extraction:
            raise UserError("its i-vectors came from an unknown extractor, which `decode --ivector-extractor` names")
        files = {role: self.file(role) for role in EXTRACTOR_FILES}
        return IvectorExtractor(self._settings.extraction, files, self.loading)

    def lattices(self, batch: Batch, features: Features, search: Search) -> Lattices:
        """Upstream multiplies the lattices' acoustic costs afterwards. Here the scores already have that factor."""
        options = replace(search.search_options, acwt=search.search_options.acwt / self._settings.post_decode_acwt)
        return search.search(batch, features, self, self.scoring(batch, features), options)

    def scoring(self, batch: Batch, features: Features) -> Scoring:
        normalised = self._normalised(batch, features)
        ivectors = self._ivector_source.ivectors(batch, features.frames) if self._ivector_source else {}

        # One utterance at a time, since the scores can be fifty times as large as the features.
        def scores(key: str, frames: Floats) -> Iterable[Floats]:
            inputs = [normalised[key], ivectors[key]] if self._ivector_source else [normalised[key]]
            probe = _under_one_key(PROBE_KEY, [matrix[:1] for matrix in inputs])
            outputs = matrices_in(self._network.run_interleaved(_under_one_key(key, inputs), probe))
            return [self._settings.post_decode_acwt * outputs[key]]

        return scores

    def _normalised(self, batch: Batch, features: Features) -> Matrices:
        if self._online_cmvn:
            return self._online_cmvn.normalised(batch, features.frames)
        entry = Stage("cmvn", {"flags": shlex.join(as_arguments(self._settings.cmvn))})
        return Normalisation(entry, self.loading).apply(batch, features).frames


def _under_one_key(key: str, matrices: list[Floats]) -> Iterator[Piece]:
    for matrix in matrices:
        yield key
        yield from matrix_chunks(len(matrix), [matrix])
