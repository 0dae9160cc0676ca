"""Tasks that estimate adapted means or transforms, and decode with them.

Kaldi's own MLLR decoder writes no lattices, so adapted means are scored here.
"""

import subprocess
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from steps_py.algorithms.adaptation import RegressionTree, Statistics, map_means
from steps_py.algorithms.arrays import Floats, Integers
from steps_py.algorithms.gmm import StateScorer
from steps_py.errors import UserError
from steps_py.kaldi.binary import read_matrices
from steps_py.kaldi.gmm_files import read_gaussians, read_regression_tree, read_tree_transforms
from steps_py.kaldi.posteriors import read_posteriors
from steps_py.kaldi.programs import GZIP, Pipeline, flags, run
from steps_py.kaldi.search import (
    LATTICES,
    SearchOptions,
    decoder_flags,
    determinisation_bytes,
    graph_specifier,
    lattice_keys,
    make_lattices,
    most_frames,
)
from steps_py.kaldi.tables import Table, write_table
from steps_py.kaldi.transitions import read_transitions
from steps_py.steps.adaptation.observations import Observations
from steps_py.steps.adaptation.options import AdaptOptions
from steps_py.steps.gmm.decode_tasks import Features

TREE, TRANSFORMS = "regtree", "transforms"
_POSTERIORS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Summary:
    frames: int
    transforms: int
    gaussians_moved_percent: float


def make_regression_tree(folder: Path, model: Path, classes: int, silence: str) -> None:
    occupancies = path if (path := model.with_name("final.occs")).exists() else None
    options = flags(max_leaves=classes, state_occs=occupancies, sil_phones=silence if classes > 1 else None)
    run(["gmm-make-regtree", *options, model, folder / TREE])


class Adapter:
    def __init__(self, model: Path, phones: Path, scratch: Path) -> None:
        self.model, self.phones, self.scratch, self.gaussians = model, phones, scratch, read_gaussians(model)

    @cached_property
    def _pdfs(self) -> Integers:
        return read_transitions(self.model, self.phones).pdfs

    def tree(self, path: Path) -> RegressionTree:
        return RegressionTree(self.gaussians, *read_regression_tree(path, self.gaussians))

    def accumulate(self, observations: Observations, statistics: Statistics, means: Floats | None = None) -> Statistics:
        """Gaussians are picked with other `means`, if those are given."""
        gaussians, waiting = self.gaussians if means is None else replace(self.gaussians, means=means), []
        copy = ["copy-feats", observations.specifiers(self.scratch)[0], "ark:-"]
        with Pipeline(copy, stdout=subprocess.PIPE) as source:
            held, last = 0, max(observations.features)
            for key, frames in read_matrices(source.stdout):
                count, times, transitions, weights = read_posteriors(observations.posteriors[key])
                if count != len(frames):
                    raise UserError(
                        f"{key} has {len(frames)} frames, but labels for {count}. Decode or align it again."
                    )
                waiting.append((frames[times], self._pdfs[transitions], weights))
                if (held := held + len(times)) > _POSTERIORS_AT_ONCE or key == last:
                    statistics.add(gaussians, *map(np.concatenate, zip(*waiting, strict=True)))
                    waiting, held = [], 0
        return statistics


def estimate(
    folder: Path, model: Path, phones: Path, tree: Path, heard: dict[str, Observations], options: AdaptOptions
) -> dict[str, Summary]:
    """Write NAME.npy with the means for each name in `heard`, or Kaldi's TRANSFORMS for regtree-fmllr."""
    adapter, summaries = Adapter(model, phones, folder), {}
    regression, old = adapter.tree(tree), adapter.gaussians.means
    if by_kaldi := options.method == "regtree-fmllr" or (options.estimator == "kaldi" and options.method != "map"):
        _estimate_with_kaldi(folder, model, tree, heard, options)
        stored = read_tree_transforms(folder / TRANSFORMS)
    for name, observations in sorted(heard.items()):
        statistics, means, count = adapter.accumulate(observations, Statistics.empty(adapter.gaussians)), old, 0
        if by_kaldi:
            _, transforms, by_leaf = next(stored)
            means = adapter.gaussians.with_transformed_means(transforms, by_leaf[regression.leaves]).means
            # Where it has too little data, Kaldi writes the identity and carries on.
            count = int((transforms != np.eye(*transforms.shape[1:])).any(axis=(1, 2)).sum())
        elif options.method != "map":
            means, count = regression.mllr(statistics, options.frames_needed(), options.prior_frames)
        if options.method == "mllr+map":
            statistics = adapter.accumulate(observations, Statistics.empty(adapter.gaussians), means)
        if options.method.endswith("map"):
            means = map_means(means, statistics, options.tau)
        if options.method != "regtree-fmllr":
            np.save(folder / f"{name}.npy", means.astype(np.float32))
        moved = round(100 * float((np.abs(means - old) > 1e-6).any(axis=1).mean()), 1)
        summaries[name] = Summary(round(statistics.counts.sum()), count, moved)
    return summaries


def _estimate_with_kaldi(
    folder: Path, model: Path, tree: Path, heard: dict[str, Observations], options: AdaptOptions
) -> None:
    kind = "fmllr" if options.method == "regtree-fmllr" else "mllr"
    members = write_table(folder / "spk2utt", {name: " ".join(part.features) for name, part in heard.items()})
    joined = Observations({}, {})
    for part in heard.values():
        joined.features.update(part.features)
        joined.posteriors.update(part.posteriors)
    settings = [f"--spk2utt=ark:{members}", f"--{kind}-min-count={options.frames_needed(wary=True)}"]
    run([f"gmm-est-regtree-{kind}", *settings, model, *joined.specifiers(folder), tree, f"ark:{folder / TRANSFORMS}"])


def decode_with_means(
    folder: Path, features: Features, model: Path, means: dict[str, Path], graph: Path, search: SearchOptions
) -> list[str]:
    """`means` names a file for each utterance that is adapted."""
    gaussians = read_gaussians(model)

    @lru_cache(maxsize=4)  # a speaker's utterances come together
    def scorer(path: Path | None) -> StateScorer:
        return StateScorer(replace(gaussians, means=np.load(path)) if path else gaussians)

    return make_lattices(
        folder, features.commands, lambda key, frames: scorer(means.get(key)).blocks(frames), model, graph, search
    )


def decode_with_feature_transforms(
    folder: Path,
    features: Features,
    model: Path,
    tree: Path,
    names: Table,
    archives: list[Path],
    graph: Path,
    search: SearchOptions,
) -> list[str]:
    """`names` says whose transforms in the archives each utterance takes."""
    run(["cat", *archives], stdout=folder / TRANSFORMS)
    sources = [model, tree, graph_specifier(graph), features.specifier, f"ark:{folder / TRANSFORMS}"]
    max_mem = determinisation_bytes(search, most_frames(features.shard / "feats.scp"))
    options = [*decoder_flags(search, graph, max_mem), f"--utt2spk=ark:{write_table(folder / 'names', names)}"]
    decoder = ["gmm-latgen-faster-regtree-fmllr", *options, *sources, "ark:-"]
    run(decoder, GZIP, stdout=folder / LATTICES)
    return lattice_keys(folder / LATTICES)
