"""The stages that find an affine transform of each speaker's features (fMLLR)."""

from pathlib import Path

import numpy as np

from steps_py.errors import UserError, some
from steps_py.kaldi.archives import Matrices, archive_bytes, matrices_from, write_matrices
from steps_py.kaldi.fmllr import compose_speaker_transforms, fmllr_commands, utterances_to_adapt_on
from steps_py.kaldi.processing import by_speaker
from steps_py.kaldi.programs import run
from steps_py.recognition.batch import Batch, Features
from steps_py.recognition.kinds import Lattices, RunningChain, Search, TransformSource
from steps_py.recognition.options import DecodeOptions
from steps_py.recognition.scorers.gmm import load_gmm_scoring


class Fmllr(TransformSource):
    """Narrow searches of the chain's own graph, each followed by a new estimate of the transforms."""

    def load(self) -> None:
        self._options = self.options(DecodeOptions)
        self._first_scoring = load_gmm_scoring(self.file("first_pass_model"))

    def transforms(self, batch: Batch, chain: RunningChain) -> Matrices:
        frames = chain.unadapted_features(batch).frames
        lengths = {key: len(matrix) for key, matrix in frames.items()}
        sample = utterances_to_adapt_on(batch.by_speaker(frames), lengths, self._options.fmllr_frames)
        return self.estimate(batch, chain, Features({key: frames[key] for key in sample}))

    def estimate(self, batch: Batch, chain: RunningChain, unadapted: Features) -> Matrices:
        """From all these utterances, where `transforms` takes a sample of each speaker's."""
        search = chain.decoder
        assert isinstance(search, Search)
        folder = batch.folder_with_speakers(unadapted.frames)
        so_far: Path | None = None
        for number in range(self._options.fmllr_passes):
            if so_far:
                features = transformed(batch, unadapted, read_transforms([so_far]))
                scoring = chain.scorer.scoring(batch, features)
            else:
                features = unadapted
                scoring = self._first_scoring
            lattices = search.search(batch, features, chain.scorer, scoring, self._options.narrow_search())
            if not lattices:
                break
            change = folder / f"change{number}"
            self._learn(folder, features, lattices, change, is_first=so_far is None)
            if so_far:
                compose_speaker_transforms(change, so_far, folder / f"transforms{number}")
                so_far = folder / f"transforms{number}"
            else:
                so_far = change
        return read_transforms([so_far]) if so_far else _identities(batch, unadapted)

    def _learn(self, folder: Path, features: Features, lattices: Lattices, out: Path, is_first: bool) -> None:
        model = self.file("model")
        archive = write_matrices(folder / "feats", features.frames)
        posterior_model = self.file("first_pass_model") if is_first else model
        silence = self.entry.options["silence"]
        run(
            ["lattice-to-post", f"--acoustic-scale={self._options.acwt}", "ark:-", "ark:-"],
            ["weight-silence-post", self._options.silence_weight, silence, model, "ark:-", "ark:-"],
            *fmllr_commands(folder, f"ark,s,cs:{archive}", posterior_model, model, out),
            feed=archive_bytes(lattices),
        )


class TransformsOfAnotherChain(TransformSource):
    def load(self) -> None:
        self._other = self.input

    def transforms(self, batch: Batch, chain: RunningChain) -> Matrices:
        return self._other.transforms(batch)


class StoredTransforms(TransformSource):
    """Transforms of known speakers, by their names. An input, if there is one, finds those of all others."""

    def load(self) -> None:
        self._known = read_transforms([self.file(role) for role in self.entry.files])

    def transforms(self, batch: Batch, chain: RunningChain) -> Matrices:
        # A batch's speakers may be numbers that stand in for the true names, which are in its labels.
        names = {speaker: batch.labels["utt2spk"][key] for key, speaker in batch.speakers.items()}
        found = {speaker: self._known[name] for speaker, name in names.items() if name in self._known}
        if len(found) == len(names):
            return found
        if not self.inputs:
            unknown = some(name for speaker, name in names.items() if speaker not in found)
            raise UserError(f"the system knows only the speakers of its --transform-dir, and {unknown} is not one.")
        return self.input.transforms(batch) | found


def read_transforms(archives: list[Path]) -> Matrices:
    return matrices_from(["cat", *archives], ["copy-matrix", "ark:-", "ark:-"])


def transformed(batch: Batch, features: Features, transforms: Matrices) -> Features:
    folder = batch.folder_with_speakers(features.frames)
    archive = write_matrices(folder / "feats", features.frames)
    transforms_archive = write_matrices(folder / "trans", transforms)
    return Features(matrices_from(by_speaker(folder, transforms_archive, f"ark:{archive}")))


def _identities(batch: Batch, features: Features) -> Matrices:
    dimension = next(iter(features.frames.values())).shape[1]
    return dict.fromkeys(batch.by_speaker(features.frames), np.eye(dimension, dimension + 1, dtype=np.float32))
