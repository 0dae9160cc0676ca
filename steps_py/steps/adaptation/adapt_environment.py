"""adapt --method vts or pmc: decode each utterance with Gaussians that were moved into its noise and channel."""

import io
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from steps_py.errors import UserError, require
from steps_py.jobs.step import Step
from steps_py.jobs.task import Call, call
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.programs import output_of
from steps_py.kaldi.search import SearchOptions, make_lattices
from steps_py.steps.compensation.feature_domain import cepstra_of, log_mel_stage
from steps_py.steps.gmm.decode_tasks import Features
from steps_py.steps.gmm.decoding import Decoding

if TYPE_CHECKING:
    from steps_py.algorithms.arrays import Floats

Approximation = Literal["vts1", "vps", "pmc"]


def check_model_allows(decoding: Decoding) -> None:
    model, need = decoding.model, "Noise adds to plain log-Mel powers, so VTS and PMC cannot follow it there"
    cure = "Use train-mono and train-deltas with --cmvn-opts=--norm-means=false, or `steps-py compensate`."
    if model.processing.spliced or model.is_speaker_adapted:
        raise UserError(f"{model.path} sees its features through LDA or fMLLR. {need}. {cure}")
    if "--norm-means=false" not in shlex.split(model.processing.cmvn_opts):
        raise UserError(f"{model.path} was trained on mean-normalised features. {need}. {cure}")
    require(model.path / "final.occs", "It says how often each state occurs; training writes it.")
    chain = decoding.data.read_chain()
    log_mel_stage(chain.features, decoding.data.path)
    if chain.feature_stages:
        raise UserError(
            f"{decoding.data.path} has been through {chain.feature_stages[0].name}. {need}. Give plain features."
        )


def decode_in_environment(
    step: Step, decoding: Decoding, method: Approximation, iterations: int, search: SearchOptions
) -> None:
    stage = decoding.data.read_chain().features[0]

    def decode(features: Features, graph: Path) -> Call[list[str]]:
        return call(
            decode_compensated,
            features,
            decoding.model.path,
            graph,
            stage,
            method,
            iterations,
            search,
        )

    decoding.search(step, "decode", decode)


def decode_compensated(
    folder: Path,
    features: Features,
    model_dir: Path,
    graph: Path,
    stage: Stage,
    method: Approximation,
    iterations: int,
    search: SearchOptions,
) -> list[str]:
    from steps_py.algorithms.compensation.models import compensate_gaussians
    from steps_py.algorithms.gmm import StateScorer
    from steps_py.kaldi.binary import read_vector
    from steps_py.kaldi.gmm_files import read_gaussians

    model, cepstra = model_dir / "final.mdl", cepstra_of(stage)
    gaussians = read_gaussians(model)
    counts = read_vector(io.BytesIO(output_of(["copy-vector", model_dir / "final.occs", "-"])), "final.occs")

    def score(key: str, frames: "Floats") -> "Iterator[Floats]":
        return StateScorer(compensate_gaussians(gaussians, counts, frames, cepstra, method, iterations)).blocks(frames)

    return make_lattices(folder, features.commands, score, model, graph, search)
