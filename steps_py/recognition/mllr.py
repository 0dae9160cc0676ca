"""Estimating adapted means or transforms from features and state posteriors.

Kaldi's own MLLR decoder writes no lattices, so the result of MLLR is a file of means, which we score.
"""

import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from steps_py.algorithms.adaptation import RegressionTree, Statistics, map_means
from steps_py.algorithms.arrays import Floats
from steps_py.errors import UserError
from steps_py.kaldi.archives import read_entries
from steps_py.kaldi.binary import read_matrices
from steps_py.kaldi.gmm_files import read_gaussians, read_regression_tree, read_tree_transforms
from steps_py.kaldi.posteriors import read_posteriors
from steps_py.kaldi.programs import Pipeline, flags, run
from steps_py.kaldi.tables import Table, select, write_table
from steps_py.kaldi.transitions import read_transitions
from steps_py.recognition.adaptation_options import AdaptOptions

TREE = "regtree"
_POSTERIORS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Observations:
    """The scp entries of some utterances."""

    features: Table
    posteriors: Table

    def of(self, keys: list[str]) -> "Observations":
        return Observations(select(self.features, keys), select(self.posteriors, keys))


@dataclass(frozen=True)
class OwnersAdaptation:
    file: str
    frames: int
    transforms: int
    gaussians_moved_percent: float


def make_regression_tree(folder: Path, model: Path, classes: int, silence: str) -> None:
    occupancies = model.with_name("final.occs")
    options = flags(
        max_leaves=classes,
        state_occs=occupancies if occupancies.exists() else None,
        sil_phones=silence if classes > 1 else None,
    )
    run(["gmm-make-regtree", *options, model, folder / TREE])


class Adapter:
    def __init__(self, model: Path, phones: Path) -> None:
        self.model = model
        self.gaussians = read_gaussians(model)
        self._pdfs = read_transitions(model, phones).pdfs

    def tree(self, path: Path) -> RegressionTree:
        return RegressionTree(self.gaussians, *read_regression_tree(path, self.gaussians))

    def new_statistics(self) -> Statistics:
        return Statistics.empty(self.gaussians)

    def accumulate(
        self, folder: Path, observations: Observations, statistics: Statistics, means: Floats | None = None
    ) -> Statistics:
        """Gaussians are picked with other `means`, if those are given."""
        gaussians = self.gaussians if means is None else replace(self.gaussians, means=means)
        table = write_table(folder / "observed.scp", observations.features)
        last_key = max(observations.features)
        waiting = []
        waiting_posteriors = 0
        with Pipeline(["copy-feats", f"scp:{table}", "ark:-"], stdout=subprocess.PIPE) as source:
            for key, frames in read_matrices(source.stdout):
                count, times, transitions, weights = read_posteriors(observations.posteriors[key])
                if count != len(frames):
                    raise UserError(
                        f"{key} has {len(frames)} frames, but labels for {count}. Decode or align it again."
                    )
                waiting.append((frames[times], self._pdfs[transitions], weights))
                waiting_posteriors += len(times)
                if waiting_posteriors > _POSTERIORS_AT_ONCE or key == last_key:
                    all_frames, all_pdfs, all_weights = zip(*waiting, strict=True)
                    statistics.add(
                        gaussians, np.concatenate(all_frames), np.concatenate(all_pdfs), np.concatenate(all_weights)
                    )
                    waiting = []
                    waiting_posteriors = 0
        return statistics

    def estimate(
        self, folder: Path, tree: Path, owners: dict[str, Observations], options: AdaptOptions
    ) -> dict[str, OwnersAdaptation]:
        """Write a file into the folder for each owner, whose name must suit a file and an archive."""
        regression = self.tree(tree)
        by_kaldi = options.method == "regtree-fmllr" or (options.estimator == "kaldi" and options.method != "map")
        if by_kaldi:
            archive = self._estimate_with_kaldi(folder, tree, owners, options)
            stored = {name: (transforms, by_leaf) for name, transforms, by_leaf in read_tree_transforms(archive)}
            entries = read_entries(archive, archive.with_suffix(".scp"))

        adaptations = {}
        for name, observations in sorted(owners.items()):
            statistics = self.accumulate(folder, observations, self.new_statistics())
            means = self.gaussians.means
            count = 0
            if by_kaldi:
                transforms, by_leaf = stored[name]
                means = self.gaussians.with_transformed_means(transforms, by_leaf[regression.leaves]).means
                # Where it has too little data, Kaldi writes the identity and carries on.
                count = int((transforms != np.eye(*transforms.shape[1:])).any(axis=(1, 2)).sum())
            elif options.method != "map":
                means, count = regression.mllr(statistics, options.frames_needed(), options.prior_frames)
            if options.method == "mllr+map":
                statistics = self.accumulate(folder, observations, self.new_statistics(), means)
            if options.method.endswith("map"):
                means = map_means(means, statistics, options.tau)

            if options.method == "regtree-fmllr":
                file = f"{name}.trans"
                (folder / file).write_bytes(entries[name])
            else:
                file = f"{name}.npy"
                np.save(folder / file, means.astype(np.float32))
            moved = (np.abs(means - self.gaussians.means) > 1e-6).any(axis=1)
            frames = round(statistics.counts.sum())
            adaptations[name] = OwnersAdaptation(file, frames, count, round(100 * float(moved.mean()), 1))
        return adaptations

    def _estimate_with_kaldi(
        self, folder: Path, tree: Path, owners: dict[str, Observations], options: AdaptOptions
    ) -> Path:
        kind = "fmllr" if options.method == "regtree-fmllr" else "mllr"
        features: Table = {}
        posteriors: Table = {}
        for observations in owners.values():
            features |= observations.features
            posteriors |= observations.posteriors
        write_table(folder / "all_features.scp", features)
        write_table(folder / "all_posteriors.scp", posteriors)
        write_table(folder / "members", {name: " ".join(part.features) for name, part in owners.items()})
        settings = ["--spk2utt=ark:members", f"--{kind}-min-count={options.frames_needed(wary=True)}"]
        files = [self.model, "scp:all_features.scp", "scp:all_posteriors.scp", tree, "ark,scp:kaldi.ark,kaldi.scp"]
        run([f"gmm-est-regtree-{kind}", *settings, *files], cwd=folder)
        return folder / "kaldi.ark"
