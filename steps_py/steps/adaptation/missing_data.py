"""adapt --method missing-data: decode with the bands that noise dominates marginalised."""

from pathlib import Path

from steps_py.errors import UserError
from steps_py.kaldi.search import SearchOptions, make_lattices
from steps_py.steps.gmm.decode_tasks import Features
from steps_py.steps.gmm.decoding import Decoding

_FRAMES_AT_ONCE = 500


def count_bands(decoding: Decoding) -> int:
    made, processing = decoding.data.read_chain().features, decoding.model.processing
    if (
        [stage.name for stage in made] != ["cube-root"]
        or processing.spliced
        or "--norm-means=false" not in processing.cmvn_opts
    ):
        raise UserError(
            "missing data needs features of --type cube-root, and a model without LDA that was trained on them with "
            "--cmvn-opts=--norm-means=false."
        )
    from steps_py.algorithms.auditory import band_groups

    return len(band_groups(made[0].options["sample_frequency"], 1)[0])


def decode_shard(
    folder: Path, features: Features, model: Path, bands: int, graph: Path, search: SearchOptions
) -> list[str]:
    from collections.abc import Iterator

    from steps_py.algorithms.arrays import Floats
    from steps_py.algorithms.missing_data import soft_mask, state_scores
    from steps_py.kaldi.gmm_files import read_gaussians

    gaussians = read_gaussians(model)

    def score(key: str, frames: Floats) -> Iterator[Floats]:
        mask = soft_mask(frames[:, :bands])
        for first in range(0, len(frames), _FRAMES_AT_ONCE):
            yield state_scores(
                gaussians, frames[first : first + _FRAMES_AT_ONCE], mask[first : first + _FRAMES_AT_ONCE]
            )

    return make_lattices(folder, features.commands, score, model, graph, search)
