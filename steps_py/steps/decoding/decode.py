"""decode: lattices from any kind of model. One that was trained with SAT first finds its speakers' transforms."""

from dataclasses import replace
from pathlib import Path

from steps_py.errors import UserError
from steps_py.jobs.digests import content_digest
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.model_dir import ModelDir, numbered_files
from steps_py.options import flag_of
from steps_py.recognition.options import DecodeOptions
from steps_py.recognition.scorers.nnet3_options import Nnet3Options
from steps_py.steps.decoding import entries
from steps_py.steps.decoding.decoding import Decoding
from steps_py.steps.decoding.earlier import adaptation_from
from steps_py.steps.decoding.nnet3 import decode_with_nnet3, refuse_nnet3_options
from steps_py.steps.gmm.speaker_transforms import joined_transforms


def transform_files(model: ModelDir, transform_dir: Path | None) -> list[Path]:
    """A GMM may take another directory's transforms. A network does if, and only if, it was trained with some."""
    if model.is_nnet3 and transform_dir:
        raise UserError(f"--transform-dir has no effect, since {model.path} holds an nnet3 model.")
    if model.network and model.network.fmllr != bool(transform_dir):
        need = "was trained on fMLLR features, so it needs" if model.network.fmllr else "has no use for"
        raise UserError(f"the network in {model.path} {need} --transform-dir, a SAT decode or alignment of this data.")
    return numbered_files(transform_dir, "trans.{}", "Is it from a SAT model?") if transform_dir else []


def _refuse_sat_options(options: DecodeOptions, model: ModelDir) -> None:
    """The first pass's beams are not among them, since upstream's decode.config has those for every model."""
    for name in ("fmllr_passes", "fmllr_frames", "silence_weight"):
        if getattr(options, name) != getattr(DecodeOptions, name):
            raise UserError(f"{flag_of(name)} has no effect, since no transforms are estimated for {model.path}.")


def decode(
    decoding: Decoding,
    out: Path,
    options: DecodeOptions,
    nnet3_options: Nnet3Options,
    transform_dir: Path | None,
    device: str,
    jobs: Jobs,
) -> None:
    model = decoding.model
    given_transforms = transform_files(model, transform_dir)
    if transform_dir or not model.is_speaker_adapted:
        _refuse_sat_options(options, model)
    if model.is_nnet3:
        decode_with_nnet3(decoding, out, options.only_search(), nnet3_options, device, jobs)
        return
    refuse_nnet3_options(nnet3_options, model)
    plain = decoding.chain(options)
    chain = entries.with_own_adaptation(plain, model, decoding.lang, options)
    if transform_dir:
        for_other_speakers = chain if chain.adaptation else None
        chain = replace(plain, adaptation=[adaptation_from(transform_dir, for_other_speakers)])

    recorded = options.only_search() if model.network else options
    inputs = {"transforms": content_digest(given_transforms)}
    builds_on = [transform_dir] if transform_dir else []
    with decoding.open_step("decode", out, recorded, chain, jobs, inputs, builds_on) as step:
        if not step:
            return
        tail = decoding.tail(chain, options)
        if transforms := joined_transforms(step, given_transforms, decoding.data):
            tail = replace(tail, adaptation=[entries.transforms_entry([transforms])])
        elif chain.adaptation:
            decoding.estimate_transforms(step, tail, options.fmllr_frames)
        decoding.search(step, tail, device)
        chain.write(step.staging, seen_from=out)
