"""Tasks that estimate MLLR transforms with Kaldi and decode with the adapted means.

Kaldi's own MLLR decoder writes no lattices, so the means are transformed here.
"""

from functools import lru_cache
from pathlib import Path

import numpy as np

from steps_py.algorithms.gmm import StateScorer
from steps_py.kaldi.gmm_files import read_gaussians, read_mllr_transforms, read_regression_tree
from steps_py.kaldi.programs import flags, run
from steps_py.kaldi.search import SearchOptions, make_lattices
from steps_py.kaldi.tables import read_table
from steps_py.steps.gmm.decode_tasks import Features, lattice_posteriors

TREE, MLLR = "regtree", "mllr"


def make_regression_tree(folder: Path, model: Path, occupancies: Path | None, classes: int, silence: str) -> None:
    options = flags(max_leaves=classes, state_occs=occupancies, sil_phones=silence if classes > 1 else None)
    run(["gmm-make-regtree", *options, model, folder / TREE])


def estimate_mllr(
    folder: Path, features: Features, lattices: list[Path], model: Path, tree: Path, min_frames: float, acwt: float
) -> dict[str, tuple[int, float]]:
    """For each speaker, how many transforms there are, and the share of Gaussians that they really move."""
    options = flags(spk2utt=f"ark:{features.shard}/spk2utt", mllr_min_count=min_frames)
    run(
        lattice_posteriors(lattices, acwt),
        ["gmm-est-regtree-mllr", *options, model, features.specifier, "ark,s,cs:-", tree, f"ark:{folder / MLLR}"],
    )
    _, leaves = read_regression_tree(tree, read_gaussians(model))
    summary = {}
    for speaker, transforms, by_leaf in read_mllr_transforms(folder / MLLR):
        # Where it has too little data, Kaldi writes the identity and carries on.
        real = np.flatnonzero((transforms != np.eye(*transforms.shape[1:])).any(axis=(1, 2)))
        summary[speaker] = (len(real), float(np.isin(by_leaf[leaves], real).mean()))
    return summary


def decode_adapted(
    folder: Path, features: Features, model: Path, tree: Path, mllr: Path, graph: Path, search: SearchOptions
) -> list[str]:
    gaussians = read_gaussians(model)
    _, leaves = read_regression_tree(tree, gaussians)
    speaker_of = read_table(features.shard / "utt2spk")
    by_speaker = {speaker: (transforms, by_leaf) for speaker, transforms, by_leaf in read_mllr_transforms(mllr)}

    @lru_cache(maxsize=1)  # a speaker's utterances come together
    def scorer(speaker: str) -> StateScorer:
        transforms, by_leaf = by_speaker[speaker]
        return StateScorer(gaussians.with_transformed_means(transforms, by_leaf[leaves]))

    return make_lattices(
        folder, features.commands, lambda key, frames: scorer(speaker_of[key]).blocks(frames), model, graph, search
    )
