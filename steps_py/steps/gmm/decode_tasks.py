"""Tasks that make lattices, and speaker transforms from lattices."""

from dataclasses import dataclass
from pathlib import Path

from steps_py.kaldi.processing import Processing
from steps_py.kaldi.programs import Command, gunzipped, run
from steps_py.kaldi.search import LATTICES, SearchOptions, make_lattices
from steps_py.steps.gmm.alignment_tasks import TRANSFORMS, compose_speaker_transforms, fmllr_commands


@dataclass(frozen=True)
class Features:
    shard: Path
    processing: Processing
    transforms: Path | None = None

    @property
    def specifier(self) -> str:
        return self.processing.specifier(self.shard, self.transforms)

    @property
    def commands(self) -> list[Command]:
        return self.processing.commands(self.shard, self.transforms)


def decode_shard(folder: Path, features: Features, model: Path, graph: Path, search: SearchOptions) -> list[str]:
    from steps_py.algorithms.gmm import StateScorer
    from steps_py.kaldi.gmm_files import read_gaussians

    scorer = StateScorer(read_gaussians(model))
    return make_lattices(folder, features.commands, lambda _, frames: scorer.blocks(frames), model, graph, search)


def lattice_posteriors(lattices: list[Path], acwt: float) -> Command:
    return ["lattice-to-post", f"--acoustic-scale={acwt}", f"ark:{gunzipped(*lattices)}", "ark:-"]


def fmllr_from_lattices(
    folder: Path,
    features: Features,
    lattices: list[Path],
    posterior_model: Path,
    model: Path,
    silence: str,
    silence_weight: float,
    acwt: float,
) -> None:
    change = folder / ("change" if features.transforms else TRANSFORMS)
    run(
        lattice_posteriors(lattices, acwt),
        ["weight-silence-post", silence_weight, silence, model, "ark:-", "ark:-"],
        *fmllr_commands(features.shard, features.specifier, posterior_model, model, change),
    )
    if features.transforms:
        compose_speaker_transforms(change, features.transforms, folder / TRANSFORMS)


def join_lattices(folder: Path, lattices: list[Path]) -> None:
    run(["cat", *lattices], stdout=folder / LATTICES)  # gzip files may simply follow each other
