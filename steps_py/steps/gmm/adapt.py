"""adapt: decode with Gaussians that were adapted to each speaker or utterance."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from steps_py.errors import UserError
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import content_digest, read_record
from steps_py.jobs.step import open_step
from steps_py.kaldi.chain import Stage, read_chain
from steps_py.kaldi.model_dir import numbered_files
from steps_py.kaldi.search import SearchOptions
from steps_py.options import option
from steps_py.steps.gmm.adapt_environment import Approximation, check_model_allows, decode_in_environment
from steps_py.steps.gmm.adapt_mllr import decode_with_mllr
from steps_py.steps.gmm.decoding import Decoding


@dataclass(frozen=True)
class AdaptOptions(SearchOptions):
    method: Literal["mllr", "vts", "pmc"] = option(
        "mllr", "mllr transforms the means for each speaker; vts and pmc add each utterance's noise to the model."
    )
    classes: int = option(32, "mllr: leaves of the regression tree; silence has one of its own.", low=1)
    min_frames: float = option(1000.0, "mllr: a class with fewer frames shares the transform of a larger one.", low=1)
    moments: Literal["taylor", "vps"] = option("taylor", "vts: first-order Taylor series, or the moments of VPS.")
    iterations: int = option(3, "vts, pmc: EM iterations for each utterance's noise and channel.", low=0, high=200)


def adapt(
    graph_dir: Path,
    data_dir: Path,
    first_pass: Path | None,
    out: Path,
    model_dir: Path | None,
    options: AdaptOptions,
    jobs: Jobs,
) -> None:
    decoding = Decoding(graph_dir, data_dir, model_dir or (first_pass or out).absolute().parent)
    if options.method != "mllr":
        _adapt_to_environment(decoding, out, options, jobs)
    elif first_pass:
        _adapt_to_speakers(decoding, first_pass, out, options, jobs)
    else:
        raise UserError("--method mllr learns from a first pass. Give a decode of the same data before the output.")


def _adapt_to_environment(decoding: Decoding, out: Path, options: AdaptOptions, jobs: Jobs) -> None:
    inputs = decoding.digests()
    check_model_allows(decoding)
    method: Approximation = "pmc" if options.method == "pmc" else "vps" if options.moments == "vps" else "vts1"
    with open_step("adapt", decoding.output(out), options, inputs, jobs, check=decoding.check) as step:
        if step:
            decoding.split(step, jobs.nj, jobs.nj)
            decode_in_environment(step, decoding, method, options.iterations, options.only_search())
            decoding.publish(step, options, [Stage(options.method, vars(options))])


def _adapt_to_speakers(decoding: Decoding, first_pass: Path, out: Path, options: AdaptOptions, jobs: Jobs) -> None:
    cure = "Give the output of `steps-py decode` on the same data as the first pass."
    lattices = numbered_files(first_pass, "lat.{}.gz", cure)
    transforms = numbered_files(first_pass, "trans.{}", cure) if decoding.model.is_speaker_adapted else []
    inputs = decoding.digests()
    record = read_record(first_pass)
    changed = [role for role in ("features", "model") if record and record.inputs.get(role) != inputs[role]]
    if changed or len(lattices) > len(decoding.data.speakers):
        raise UserError(f"{first_pass} was not decoded with this {' and '.join(changed) or 'data'}. {cure}")
    inputs["first_pass"] = content_digest([*lattices, *transforms])
    with open_step("adapt", decoding.output(out, first_pass), options, inputs, jobs, check=decoding.check) as step:
        if not step:
            return
        decoding.split(step, len(lattices), jobs.nj)
        for job, group in enumerate(decoding.groups):
            group.lattices, group.transforms = [lattices[job]], transforms[job] if transforms else None
        decode_with_mllr(step, decoding, options.classes, options.min_frames, options.only_search())
        earlier = read_chain(first_pass).moved(first_pass, step.out).adaptation
        decoding.publish(step, options, [*earlier, Stage("mllr", vars(options), {"tree": "regtree"})])
