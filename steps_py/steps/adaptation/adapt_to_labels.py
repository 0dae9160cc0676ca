"""adapt by MLLR, MAP or regression-tree fMLLR, which learn from a first pass or from alignments."""

from dataclasses import asdict, replace
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, some
from steps_py.files import digest, write_delimited
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import content_digest
from steps_py.jobs.step import Step, open_step
from steps_py.jobs.task import Call, call
from steps_py.kaldi.chain import Stage, read_chain
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.model_dir import numbered_files
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.tables import Table, read_table
from steps_py.steps.adaptation.observations import Labels
from steps_py.steps.adaptation.options import AdaptOptions
from steps_py.steps.gmm.decode_tasks import Features
from steps_py.steps.gmm.decoding import Decoding
from steps_py.steps.gmm.speaker_transforms import joined_transforms

SUMMARY = "adaptation.tsv"


def adapt_to_labels(decoding: Decoding, labels_dir: Path, out: Path, options: AdaptOptions, jobs: Jobs) -> None:
    heard = DataDir(options.adaptation_data) if options.adaptation_data else decoding.data
    labels, transform_dir = Labels(labels_dir, heard, decoding.model), options.transform_dir or labels_dir
    options = options if labels.is_supervised else replace(options, min_frames=options.frames_needed(wary=True))
    transforms = []
    if decoding.model.is_speaker_adapted:
        if options.adaptation_data and not options.transform_dir:
            raise UserError(f"{decoding.model.path} is a SAT model. Give --transform-dir, a decode of the test data.")
        transforms = numbered_files(transform_dir, "trans.{}", "Is it from a SAT model?")
    owners = _owners(heard, options.per), _owners(decoding.data, options.per)
    inputs = decoding.digests() | labels.digests() | {"owners": digest(owners), "fmllr": content_digest(transforms)}

    def check() -> None:
        decoding.check()
        decoding.model.check_features(heard)

    with open_step("adapt", decoding.output(out, labels_dir, heard.path), options, inputs, jobs, check=check) as step:
        if step:
            decoding.split(step, jobs.nj, jobs.nj)
            _run(step, decoding, labels, joined_transforms(step, transforms, decoding.data), *owners, options, jobs)
            earlier = read_chain(transform_dir).moved(transform_dir, step.out).adaptation if transforms else []
            settings = Stage.of("", options).options | {"supervised": labels.is_supervised}
            decoding.publish(step, options, [*earlier, Stage(options.method, settings, {"tree": "regtree"})])


def _owners(data: DataDir, per: str) -> Table:
    """Whose adaptation each utterance shares."""
    if per == "all":
        return dict.fromkeys(data.utterances, per)
    table = data.utt2spk if per == "speaker" else data.per_utterance(per)
    if missing := [key for key in data.utterances if key not in table]:
        raise UserError(f"--per {per}: that table of {data.path} has no entry for {some(missing)}.")
    return {key: table[key] for key in data.utterances}


def _run(
    step: Step,
    decoding: Decoding,
    labels: Labels,
    transforms: Path | None,
    heard_owners: Table,
    owners: Table,
    options: AdaptOptions,
    jobs: Jobs,
) -> None:
    from steps_py.steps.adaptation import tasks

    model, phones, search = decoding.model.model, decoding.lang.file("phones.txt"), options.only_search()
    grow = call(tasks.make_regression_tree, model, options.classes, decoding.lang.value("phones/silence.csl"))
    step.keep(tree := step.run_one("regtree", grow).folder / tasks.TREE)
    observations = labels.observe(step, jobs.nj, options.acwt)
    # Numbers stand in for the owners, whose names need not suit a file or an archive.
    names = {owner: f"{number:07d}" for number, owner in enumerate(sorted(set(owners.values())))}
    members: dict[str, list[str]] = {}
    for key in observations.features:
        if heard_owners[key] in names:
            members.setdefault(names[heard_owners[key]], []).append(key)
    if options.method == "regtree-fmllr" and (unheard := [owner for owner in names if names[owner] not in members]):
        raise UserError(f"regtree-fmllr needs adaptation data for {some(unheard)} too. Pool them with --per.")
    parts = [{name: observations.of(members[name]) for name in part} for part in even_parts(sorted(members), jobs.nj)]
    estimates = step.run("estimate", [call(tasks.estimate, model, phones, tree, part, options) for part in parts])
    summaries = {name: summary for done in estimates for name, summary in done.value.items()}
    rows = {owner: asdict(summaries.get(name, tasks.Summary(0, 0, 0))) for owner, name in names.items()}
    _report(rows, options, step)
    folders = {name: done.folder for done in estimates for name in done.value}

    def decode(features: Features, graph: Path) -> Call[list[str]]:
        features = replace(features, transforms=transforms)
        own = {key: names[owners[key]] for key in read_table(features.shard / "utt2spk")}
        if options.method == "regtree-fmllr":
            archives = [done.folder / tasks.TRANSFORMS for done in estimates]
            return call(tasks.decode_with_feature_transforms, features, model, tree, own, archives, graph, search)
        means = {key: folders[name] / f"{name}.npy" for key, name in own.items() if name in folders}
        return call(tasks.decode_with_means, features, model, means, graph, search)

    decoding.search(step, "decode", decode)


def _report(rows: dict[str, dict[str, float]], options: AdaptOptions, step: Step) -> None:
    unadapted = [owner for owner, row in rows.items() if not row["gaussians_moved_percent"]]
    cure = "They have too little adaptation data: lower --min-frames, or pool them with --per."
    if len(unadapted) == len(rows):
        raise UserError(f"{options.method} could adapt none of {some(unadapted)}. {cure}")
    if unadapted:
        warn(f"{options.method} left {some(unadapted)} unadapted. {cure}")
    write_delimited(step.staging / SUMMARY, [{"adapted_to": owner, **row} for owner, row in rows.items()])
