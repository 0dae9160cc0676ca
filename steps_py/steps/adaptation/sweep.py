"""sweep-mllr: word errors after MLLR to an environment, for each amount of adaptation data and each tree size."""

from collections.abc import Container, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise, zip_longest
from pathlib import Path

from steps_py.console import print_table, warn
from steps_py.errors import UserError, require
from steps_py.files import digest, format_lines, write_atomically, write_delimited
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import Step, open_step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import Setting
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.shards import write_shards
from steps_py.kaldi.split import even_parts
from steps_py.options import option
from steps_py.recognition.adaptation_options import AdaptOptions, MllrOptions
from steps_py.steps.adaptation.observations import AdaptationLabels
from steps_py.steps.decoding.decoding import Decoding
from steps_py.steps.decoding.entries import adapted_entry
from steps_py.steps.decoding.tasks import StoredUtterances
from steps_py.steps.scoring import result

TABLE = "sweep.csv"
_HELD_OUT_SHARE = 0.15
_MOST_HELD_OUT = 100


@dataclass(frozen=True)
class SweepOptions(MllrOptions):
    model_dir: Path | None = option(None, "The model, if it is not in the parent directory of GRAPH.")
    utterances: Sequence[int] = option((20, 50, 100, 200, 500, 1000), "Sizes of the adaptation sets.", low=1)
    classes: Sequence[int] = option((1, 2, 4, 8, 16, 32), "Sizes of the regression tree.", low=1)


def sweep_mllr(
    graph: Path,
    data: Path,
    adaptation_data: Path,
    labels_dir: Path,
    dev: Path,
    out: Path,
    options: SweepOptions,
    jobs: Jobs,
) -> None:
    decoding = Decoding(graph, data, options.model_dir or graph.absolute().parent)
    decoding.model.require_gmm("sweep-mllr")
    if decoding.model.is_speaker_adapted or not options.utterances or not options.classes:
        raise UserError("sweep-mllr needs a model without SAT, and at least one of --utterances and of --classes.")
    labels = AdaptationLabels(labels_dir, DataDir(adaptation_data), decoding.model)
    options = replace(options, min_frames=options.frames_needed(wary=not labels.is_supervised))
    dev_result = require(dev / result.FILE, "Give a scored decode of development data.")
    setting = result.read_result(dev_result).setting
    inputs = decoding.digests() | labels.digests() | {"scoring": digest([setting, decoding.data.need("text")])}
    output = StepOutput(out, TABLE, sources=[graph, data, adaptation_data, labels_dir, dev])
    with open_step("sweep-mllr", output, options, inputs, jobs, check=decoding.check) as step:
        if step:
            _sweep(step, decoding, labels, setting, options, jobs)


def _sweep(
    step: Step, decoding: Decoding, labels: AdaptationLabels, setting: Setting, options: SweepOptions, jobs: Jobs
) -> None:
    from steps_py.steps.adaptation import sweep_tasks as tasks

    observations = labels.observe(step, jobs.nj, options.acwt)
    order = _speakers_in_turn(labels.data, observations.features)
    held_out = max(1, round(_HELD_OUT_SHARE * len(order)))
    usable = len(order) - min(held_out, _MOST_HELD_OUT)
    if usable < 1:
        raise UserError(f"{labels.data.path} has too few utterances to hold one out.")
    sizes = sorted({min(size, usable) for size in options.utterances})
    if usable < max(options.utterances):
        warn(f"{labels.data.path} has {usable} utterances to adapt on, so larger sets are cut to that.")
    write_atomically(step.staging / "order", format_lines([key] for key in order[: sizes[-1]]))

    # Each set is the one before and an addition, so no utterance is gone through twice.
    additions = [observations.of(order[first:last]) for first, last in pairwise([0, *sizes])]
    model = decoding.model.model
    lang = decoding.lang.path
    classes = sorted(set(options.classes))
    estimate = call(tasks.estimate_all, model, lang, additions, observations.of(order[usable:]), classes, options)
    estimated = step.run_one("estimate", estimate)

    [shard] = write_shards(decoding.data, [decoding.data.utterances], step.work / "shards")
    tail = decoding.tail(decoding.chain(options), options)
    tails = []
    for point in estimated.value:
        means = {"all": estimated.folder / point.file}
        scorer = adapted_entry(decoding.model, decoding.lang, AdaptOptions(per="all"), means)
        tails.append(replace(tail, scorer=scorer))
    utterances = StoredUtterances.of_shard(shard.folder)
    calls = [
        call(tasks.count_errors, list(part), utterances, decoding.data.path, lang, setting)
        for part in even_parts(tails, jobs.nj)
    ]
    counts = []
    for done in step.run("decode", calls):
        counts.extend(done.value)

    rows = []
    printed = {size: [str(size)] for size in sizes}
    for point, (errors, words) in zip(estimated.value, counts, strict=True):
        error_rate = f"{100 * errors / words:.2f}"
        rows.append(asdict(point) | {"wer": error_rate, "errors": errors, "words": words})
        printed[point.utterances].append(error_rate)
    write_delimited(step.staging / TABLE, rows)
    header = ["WER % by utterances and classes"] + [str(count) for count in classes]
    print_table(header, list(printed.values()))


def _speakers_in_turn(data: DataDir, usable: Container[str]) -> list[str]:
    """The usable utterances, in an order whose every beginning has as many speakers as it can."""
    order = []
    for turn in zip_longest(*data.speakers.values()):
        order += [key for key in turn if key in usable]
    return order
