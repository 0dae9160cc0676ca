"""adapt by MLLR, MAP or regression-tree fMLLR, which learn from a first pass or from alignments."""

from dataclasses import replace
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, some
from steps_py.files import digest, write_delimited
from steps_py.jobs.digests import content_digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import Step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import Chain
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.model_dir import numbered_files
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.tables import Table
from steps_py.recognition.adaptation_options import AdaptOptions
from steps_py.recognition.options import DecodeOptions
from steps_py.steps.adaptation.observations import AdaptationLabels
from steps_py.steps.decoding import entries
from steps_py.steps.decoding.decoding import Decoding
from steps_py.steps.decoding.earlier import adaptation_from, chain_of_decode
from steps_py.steps.gmm.speaker_transforms import joined_transforms

SUMMARY = "adaptation.tsv"
# What cannot be learned again from new audio is kept in this folder of the output.
_KEPT = "adapted"


def adapt_to_labels(decoding: Decoding, labels_dir: Path, out: Path, options: AdaptOptions, jobs: Jobs) -> None:
    model = decoding.model
    labelled_data = DataDir(options.adaptation_data) if options.adaptation_data else decoding.data
    labels = AdaptationLabels(labels_dir, labelled_data, model)
    if not labels.is_supervised:
        options = replace(options, min_frames=options.frames_needed(wary=True))
    is_repeatable = not labels.is_supervised and not options.adaptation_data

    chain = decoding.chain(options)
    if is_repeatable:
        first_pass = replace(chain_of_decode(labels_dir), setting=None)
        chain = replace(chain, scorer=entries.adapting_entry(model, decoding.lang, options, first_pass))
    transform_dir = options.transform_dir or labels_dir
    transforms = []
    if model.is_speaker_adapted:
        if options.adaptation_data and not options.transform_dir:
            raise UserError(f"{model.path} is a SAT model. Give --transform-dir, a decode of the test data.")
        transforms = numbered_files(transform_dir, "trans.{}", "Is it from a SAT model?")
        chain = replace(chain, adaptation=[adaptation_from(transform_dir, _plain_sat_chain(decoding, options))])

    labelled_owners = _owners(labelled_data, options.per)
    owners = _owners(decoding.data, options.per)
    inputs = labels.digests() | {"owners": digest([labelled_owners, owners]), "fmllr": content_digest(transforms)}
    builds_on = [labels_dir, labelled_data.path, transform_dir]
    with decoding.open_step("adapt", out, options, chain, jobs, inputs, builds_on) as step:
        if not step:
            return
        model.check_features(labelled_data)
        files = _estimate(step, decoding, labels, labelled_owners, sorted(set(owners.values())), options, jobs.nj)
        scorer = entries.adapted_entry(model, decoding.lang, options, files)
        joined = joined_transforms(step, transforms, decoding.data)
        adaptation = [entries.transforms_entry([joined])] if joined else []
        tail = replace(decoding.tail(chain, options), adaptation=adaptation, scorer=scorer)
        decoding.search(step, tail, labels={options.per: owners})

        if not is_repeatable:
            for file in files.values():
                step.keep(file, f"{_KEPT}/{file.name}")
            kept = {file.stem: f"{_KEPT}/{file.name}" for file in files.values()}
            chain = replace(chain, scorer=replace(scorer, files=scorer.files | kept))
        chain.write(step.staging, seen_from=out)


def _plain_sat_chain(decoding: Decoding, options: AdaptOptions) -> Chain:
    """For speakers whose transforms no alignment has given."""
    search = DecodeOptions(**vars(options.only_search()))
    return entries.with_own_adaptation(decoding.chain(search), decoding.model, decoding.lang, search)


def _owners(data: DataDir, per: str) -> Table:
    """Whose adaptation each utterance shares."""
    if per == "all":
        return dict.fromkeys(data.utterances, per)
    table = data.utt2spk if per == "speaker" else data.per_utterance(per)
    if missing := [key for key in data.utterances if key not in table]:
        raise UserError(f"--per {per}: that table of {data.path} has no entry for {some(missing)}.")
    return {key: table[key] for key in data.utterances}


def _estimate(
    step: Step,
    decoding: Decoding,
    labels: AdaptationLabels,
    labelled_owners: Table,
    owners: list[str],
    options: AdaptOptions,
    nj: int,
) -> dict[str, Path]:
    """The file of each of the owners that has any labelled data."""
    from steps_py.recognition.mllr import TREE, make_regression_tree
    from steps_py.steps.adaptation.tasks import estimate

    model = decoding.model.model
    grow = call(make_regression_tree, model, options.classes, decoding.lang.value("phones/silence.csl"))
    tree = step.run_one("regtree", grow).folder / TREE
    step.keep(tree)
    observations = labels.observe(step, nj, options.acwt)

    # Numbers stand in for the owners, whose names need not suit a file or an archive.
    numbers = {owner: f"{number:07d}" for number, owner in enumerate(owners)}
    members: dict[str, list[str]] = {}
    for key in observations.features:
        if labelled_owners[key] in numbers:
            members.setdefault(numbers[labelled_owners[key]], []).append(key)
    unlabelled = [owner for owner in owners if numbers[owner] not in members]
    if options.method == "regtree-fmllr" and unlabelled:
        raise UserError(f"regtree-fmllr needs adaptation data for {some(unlabelled)} too. Pool them with --per.")

    calls = []
    for part in even_parts(sorted(members), nj):
        by_owner = {number: observations.of(members[number]) for number in part}
        calls.append(call(estimate, model, decoding.lang.file("phones.txt"), tree, by_owner, options))
    files = {}
    rows = {owner: {"frames": 0, "transforms": 0, "gaussians_moved_percent": 0.0} for owner in owners}
    for done in step.run("estimate", calls):
        for number, adaptation in done.value.items():
            owner = owners[int(number)]
            files[owner] = done.folder / adaptation.file
            rows[owner] = {name: getattr(adaptation, name) for name in rows[owner]}
    _report(rows, options, step)
    return files


def _report(rows: dict[str, dict[str, float]], options: AdaptOptions, step: Step) -> None:
    unadapted = [owner for owner, row in rows.items() if not row["gaussians_moved_percent"]]
    cure = "They have too little adaptation data: lower --min-frames, or pool them with --per."
    if len(unadapted) == len(rows):
        raise UserError(f"{options.method} could adapt none of {some(unadapted)}. {cure}")
    if unadapted:
        warn(f"{options.method} left {some(unadapted)} unadapted. {cure}")
    write_delimited(step.staging / SUMMARY, [{"adapted_to": owner, **row} for owner, row in rows.items()])
