"""adapt by VTS, PMC or missing data, which go by each utterance's own noise and need no first pass."""

import shlex
from dataclasses import replace
from pathlib import Path

from steps_py.errors import UserError, require
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.chain import Stage
from steps_py.recognition.adaptation_options import AdaptOptions
from steps_py.recognition.log_mel import log_mel_stage
from steps_py.steps.decoding.decoding import Decoding
from steps_py.steps.decoding.entries import in_noise_entry


def adapt_to_noise(decoding: Decoding, out: Path, options: AdaptOptions, jobs: Jobs) -> None:
    features = _cube_roots(decoding) if options.method == "missing-data" else _plain_log_mel(decoding)
    chain = replace(decoding.chain(options), scorer=in_noise_entry(decoding.model, features, options))
    with decoding.open_step("adapt", out, options, chain, jobs) as step:
        if step:
            decoding.search(step, decoding.tail(chain, options))
            chain.write(step.staging, seen_from=out)


def _plain_log_mel(decoding: Decoding) -> Stage:
    model = decoding.model
    need = "Noise adds to plain log-Mel powers, so VTS and PMC cannot follow it there"
    cure = "Use train-mono and train-deltas with --cmvn-opts=--norm-means=false, or `steps-py compensate`."
    if model.processing.spliced or model.is_speaker_adapted:
        raise UserError(f"{model.path} sees its features through LDA or fMLLR. {need}. {cure}")
    if "--norm-means=false" not in shlex.split(model.processing.cmvn_opts):
        raise UserError(f"{model.path} was trained on mean-normalised features. {need}. {cure}")
    require(model.path / "final.occs", "It says how often each state occurs; training writes it.")
    chain = decoding.data.read_chain()
    features = log_mel_stage(chain.features, decoding.data.path)
    if chain.feature_stages:
        done = chain.feature_stages[0].name
        raise UserError(f"{decoding.data.path} has been through {done}. {need}. Give plain features.")
    return features


def _cube_roots(decoding: Decoding) -> Stage:
    features = decoding.data.read_chain().features
    processing = decoding.model.processing
    is_plain = not processing.spliced and "--norm-means=false" in processing.cmvn_opts
    if [stage.name for stage in features] != ["cube-root"] or not is_plain:
        raise UserError(
            "missing data needs features of --type cube-root, and a model without LDA that was trained on them with "
            "--cmvn-opts=--norm-means=false."
        )
    return features[0]
