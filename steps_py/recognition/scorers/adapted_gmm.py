"""A GMM that is adapted by MLLR, MAP or regression-tree fMLLR, to each speaker or to another group of utterances."""

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.gmm import StateScorer
from steps_py.kaldi.archives import archive_bytes, read_entries, write_matrices
from steps_py.kaldi.programs import run
from steps_py.kaldi.tables import Table, read_scp, write_table
from steps_py.recognition.adaptation_options import AdaptOptions
from steps_py.recognition.batch import Batch, Features
from steps_py.recognition.kinds import Lattices, Scoring, Search
from steps_py.recognition.mllr import TREE, Adapter, Observations, make_regression_tree
from steps_py.recognition.scorers.gmm import GmmScorer


class _GmmByOwner(GmmScorer):
    """An owner is whoever shares one adaptation. Its file has means, or for regtree-fmllr Kaldi's transforms."""

    def load(self) -> None:
        super().load()
        self.settings = self.options(AdaptOptions)
        if self.settings.per not in ("speaker", "all"):
            self.labels = (self.settings.per,)

    def adaptations(self, batch: Batch, features: Features) -> dict[str, Path]:
        """The file for each utterance that is adapted."""
        raise NotImplementedError

    def owners(self, batch: Batch) -> Table:
        """Audio that comes without the table of --per goes by its speaker."""
        if self.settings.per == "all":
            return dict.fromkeys(batch.speakers, "all")
        return {**batch.labels["utt2spk"], **batch.labels.get(self.settings.per, {})}

    def regression_tree(self, folder: Path) -> Path:
        make_regression_tree(folder, self.file("model"), self.settings.classes, self.entry.options["silence"])
        return folder / TREE

    def scoring(self, batch: Batch, features: Features) -> Scoring:
        files = self.adaptations(batch, features)

        @lru_cache(maxsize=4)  # a speaker's utterances come together
        def states_with(means: Path) -> StateScorer:
            return StateScorer(replace(self.gaussians, means=np.load(means, allow_pickle=False)))

        def scores(key: str, frames: Floats) -> Iterable[Floats]:
            return states_with(files[key]).blocks(frames) if key in files else self.scores(frames)

        return scores

    def lattices(self, batch: Batch, features: Features, search: Search) -> Lattices:
        if self.settings.method != "regtree-fmllr":
            return super().lattices(batch, features, search)
        files = self.adaptations(batch, features)
        unadapted = Features({key: frames for key, frames in features.frames.items() if key not in files})
        lattices: Lattices = {}
        if unadapted.frames:
            lattices = search.search(
                batch, unadapted, self, lambda _, frames: self.scores(frames), search.search_options
            )
        if files:
            adapted = Features({key: features.frames[key] for key in files})
            lattices |= self._decode_with_transforms(batch, adapted, files, search)
        return lattices

    def _decode_with_transforms(
        self, batch: Batch, features: Features, files: Mapping[str, Path], search: Search
    ) -> Lattices:
        """Each class of Gaussians sees other features, which only Kaldi's own decoder can score."""
        folder = batch.new_folder()
        transforms = {file.stem: file.read_bytes() for file in set(files.values())}
        (folder / "transforms").write_bytes(archive_bytes(transforms))
        write_table(folder / "owners", {key: file.stem for key, file in files.items()})
        write_matrices(folder / "feats", features.frames)
        flags, graph = search.decoder_arguments(batch, features, search.search_options)
        inputs = [self.file("model"), self.regression_tree(folder), graph, "ark,s,cs:feats", "ark:transforms"]
        run(
            ["gmm-latgen-faster-regtree-fmllr", *flags, "--utt2spk=ark:owners", *inputs, "ark,scp:lat,lat.scp"],
            cwd=folder,
        )
        return read_entries(folder / "lat", folder / "lat.scp")


class AdaptedGmm(_GmmByOwner):
    """The adaptations were learned before. Owners that were not among them get the plain model."""

    def adaptations(self, batch: Batch, features: Features) -> dict[str, Path]:
        roles: Table = self.entry.options["owners"]
        owners = self.owners(batch)
        return {key: self.file(roles[owners[key]]) for key in features.frames if owners[key] in roles}


class AdaptingGmm(_GmmByOwner):
    """It learns from the lattices of its input, a first pass over the same utterances."""

    def load(self) -> None:
        super().load()
        if self.settings.per != "speaker":
            self.pools_by = self.settings.per
        self._first_pass = self.input
        self._adapter = Adapter(self.file("model"), self.file("phones"))
        # The tree is kept in memory, since a folder would be left behind by a worker process that is simply ended.
        with tempfile.TemporaryDirectory(prefix="steps-py.") as folder:
            self._tree = self.regression_tree(Path(folder)).read_bytes()

    def adaptations(self, batch: Batch, features: Features) -> dict[str, Path]:
        lattices = self._first_pass.lattices(batch)
        if not lattices:
            return {}
        folder = batch.new_folder()
        write_matrices(folder / "feats", features.frames)
        run(["copy-feats", "ark:feats", "ark,scp:feats.ark,feats.scp"], cwd=folder)
        posteriors = ["lattice-to-post", f"--acoustic-scale={self.settings.acwt}", "ark:-", "ark,scp:post.ark,post.scp"]
        run(posteriors, feed=archive_bytes(lattices), cwd=folder)
        observations = Observations(read_scp(folder / "feats.scp", folder), read_scp(folder / "post.scp", folder))

        owners = self.owners(batch)
        # Owners' names need not suit a file, so numbers stand in for them.
        numbers = {owner: f"{number:07d}" for number, owner in enumerate(sorted(set(owners.values())))}
        number_of = {key: numbers[owner] for key, owner in owners.items()}
        members: dict[str, list[str]] = {}
        for key in observations.posteriors:
            members.setdefault(number_of[key], []).append(key)
        by_owner = {number: observations.of(keys) for number, keys in members.items()}
        (folder / TREE).write_bytes(self._tree)
        estimates = self._adapter.estimate(folder, folder / TREE, by_owner, self.settings)
        files = {number: folder / estimate.file for number, estimate in estimates.items()}
        return {key: files[number_of[key]] for key in features.frames if number_of[key] in files}
