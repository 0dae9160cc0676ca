"""adapt --method mllr: transform the means for each speaker, learning from a first pass."""

from steps_py.console import warn
from steps_py.errors import UserError, some
from steps_py.files import write_delimited
from steps_py.jobs.step import Step
from steps_py.jobs.task import Call, call
from steps_py.kaldi.search import SearchOptions
from steps_py.steps.gmm.decode_tasks import Features
from steps_py.steps.gmm.decoding import Decoding, SpeakerGroup

SUMMARY = "adaptation.tsv"


def decode_with_mllr(step: Step, decoding: Decoding, classes: int, min_frames: float, options: SearchOptions) -> None:
    from steps_py.steps.gmm import mllr_tasks as tasks

    model, occupancies = decoding.model.model, decoding.model.path / "final.occs"
    silence = decoding.lang.value("phones/silence.csl")
    grow = call(tasks.make_regression_tree, model, occupancies if occupancies.exists() else None, classes, silence)
    tree = step.run_one("regtree", grow).folder / tasks.TREE
    step.keep(tree)

    def estimate(group: SpeakerGroup) -> Call[dict[str, tuple[int, float]]]:
        features = decoding.features(group, group.shard)
        return call(tasks.estimate_mllr, features, group.lattices, model, tree, min_frames, options.acwt)

    estimates = step.run("mllr", [*map(estimate, decoding.groups)])
    _report({speaker: summary for done in estimates for speaker, summary in done.value.items()}, step)
    files = {
        group.shard.folder: done.folder / tasks.MLLR for group, done in zip(decoding.groups, estimates, strict=True)
    }
    for job, path in enumerate(files.values(), 1):
        step.keep(path, f"mllr.{job}")

    def search(group: SpeakerGroup, features: Features) -> Call[list[str]]:
        mllr = files[group.shard.folder]
        return call(tasks.decode_adapted, features, model, tree, mllr, decoding.graph, options)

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
