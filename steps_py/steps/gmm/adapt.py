"""adapt: decode again with Gaussians that were adapted to each speaker on a first pass."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from steps_py.console import warn
from steps_py.errors import UserError, some
from steps_py.files import write_delimited
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import content_digest, read_record
from steps_py.jobs.step import Step, open_step
from steps_py.jobs.task import Call, call
from steps_py.kaldi.chain import Stage, read_chain
from steps_py.kaldi.model_dir import numbered_files
from steps_py.kaldi.search import SearchOptions
from steps_py.options import option
from steps_py.steps.gmm.decode_tasks import Features
from steps_py.steps.gmm.decoding import Decoding, SpeakerGroup

SUMMARY = "adaptation.tsv"


@dataclass(frozen=True)
class AdaptOptions(SearchOptions):
    method: Literal["mllr"] = option("mllr", "mllr transforms the means, by classes of a regression tree.")
    classes: int = option(32, "Leaves of the regression tree; silence has one of its own.", low=1)
    min_frames: float = option(1000.0, "A class with fewer frames shares the transform of a larger one.", low=1)


def adapt(
    graph_dir: Path,
    data_dir: Path,
    first_pass: Path,
    out: Path,
    model_dir: Path | None,
    options: AdaptOptions,
    jobs: Jobs,
) -> None:
    decoding = Decoding(graph_dir, data_dir, model_dir or first_pass.absolute().parent)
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
        _decode_with_mllr(step, decoding, options)
        earlier = read_chain(first_pass).moved(first_pass, step.out).adaptation
        decoding.publish(step, options, [*earlier, Stage("mllr", vars(options), {"tree": "regtree"})])


def _decode_with_mllr(step: Step, decoding: Decoding, options: AdaptOptions) -> None:
    from steps_py.steps.gmm import mllr_tasks as tasks

    model, occupancies = decoding.model.model, decoding.model.path / "final.occs"
    silence = decoding.lang.value("phones/silence.csl")
    grow = call(
        tasks.make_regression_tree, model, occupancies if occupancies.exists() else None, options.classes, silence
    )
    tree = step.run_one("regtree", grow).folder / tasks.TREE
    step.keep(tree)

    def estimate(group: SpeakerGroup) -> Call[dict[str, tuple[int, float]]]:
        features = decoding.features(group, group.shard)
        return call(tasks.estimate_mllr, features, group.lattices, model, tree, options.min_frames, options.acwt)

    estimates = step.run("mllr", [*map(estimate, decoding.groups)])
    _report({speaker: summary for done in estimates for speaker, summary in done.value.items()}, step)
    files = {
        group.shard.folder: done.folder / tasks.MLLR for group, done in zip(decoding.groups, estimates, strict=True)
    }
    for job, path in enumerate(files.values(), 1):
        step.keep(path, f"mllr.{job}")

    def search(group: SpeakerGroup, features: Features) -> Call[list[str]]:
        mllr = files[group.shard.folder]
        return call(tasks.decode_adapted, features, model, tree, mllr, decoding.graph, options.only_search())

    decoding.search(step, "decode", search)


def _report(summary: dict[str, tuple[int, float]], step: Step) -> None:
    unadapted = [speaker for speaker, (count, _) in summary.items() if not count]
    cure = "They have too little speech: lower --min-frames or --classes, or pool speakers in utt2spk."
    if len(unadapted) == len(summary):
        raise UserError(f"MLLR could adapt none of the speakers ({some(unadapted)}). {cure}")
    if unadapted:
        warn(f"MLLR left {some(unadapted)} unadapted. {cure}")
    rows = [
        {"speaker": speaker, "transforms": count, "gaussians_moved_percent": round(100 * share, 1)}
        for speaker, (count, share) in summary.items()
    ]
    write_delimited(step.staging / SUMMARY, rows)
