"""Tasks that estimate MLLR transforms with Kaldi and decode with the adapted means.

Kaldi's own MLLR decoder writes no lattices, so the means are transformed here and streamed to gmm-latgen-map.
"""

from pathlib import Path

import numpy as np

from steps_py.kaldi.gmm_files import gaussians_bytes, read_gaussians, read_mllr_transforms, read_regression_tree
from steps_py.kaldi.programs import GZIP, Pipeline, flags, run
from steps_py.kaldi.tables import read_table
from steps_py.steps.gmm.decode_tasks import LATTICES, Features, SearchOptions, lattice_posteriors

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
    speakers = read_table(features.shard / "spk2utt")
    arguments = [model, "ark,s,cs:-", graph, features.specifier, "ark:-", f"ark,t:{folder}/words"]
    decoder = ["gmm-latgen-map", *search.flags(), f"--utt2spk=ark:{features.shard}/utt2spk", *arguments]
    with Pipeline(decoder, GZIP, feed=True, stdout=folder / LATTICES) as pipeline:
        for speaker, transforms, by_leaf in read_mllr_transforms(mllr):
            if speaker in speakers:
                adapted = gaussians.with_transformed_means(transforms, by_leaf[leaves])
                pipeline.stdin.write(f"{speaker} \0B".encode() + gaussians_bytes(adapted))
    return list(read_table(folder / "words"))
