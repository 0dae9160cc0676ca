"""sweep-mllr: word errors after MLLR to an environment, for each amount of adaptation data and each tree size."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import zip_longest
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
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.15, 100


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
    setting = result.read_result(require(dev / result.FILE, "Give a scored decode of development data.")).setting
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
    # Speakers take turns, so that every set has as many as it can, and holds the smaller ones.
    turns = zip_longest(*labels.data.speakers.values())
    order = [key for turn in turns for key in turn if key in observations.features]
    usable = len(order) - min(max(1, round(_HELD_OUT_SHARE * len(order))), _MOST_HELD_OUT)
    if usable < 1:
        raise UserError(f"{labels.data.path} has too few utterances to hold one out.")
    sizes = sorted({min(size, usable) for size in options.utterances})
    if usable < max(options.utterances):
        warn(f"{labels.data.path} has {usable} utterances to adapt on, so larger sets are cut to that.")
    write_atomically(step.staging / "order", format_lines([key] for key in order[: sizes[-1]]))
    additions = [observations.of(order[first:last]) for first, last in zip([0, *sizes], sizes, strict=False)]
    model, lang, classes = decoding.model.model, decoding.lang.path, sorted(set(options.classes))
    estimate = call(tasks.estimate_all, model, lang, additions, observations.of(order[usable:]), classes, options)
    estimated = step.run_one("estimate", estimate)
    [shard] = write_shards(decoding.data, [decoding.data.utterances], step.work / "shards")
    tail = decoding.tail(decoding.chain(options), options)
    tails = []
    for point in estimated.value:
        scorer = adapted_entry(
            decoding.model, decoding.lang, AdaptOptions(per="all"), {"all": estimated.folder / point.file}
        )
        tails.append(replace(tail, scorer=scorer))
    utterances = StoredUtterances.of_shard(shard.folder)
    calls = [
        call(tasks.count_errors, list(part), utterances, decoding.data.path, lang, setting)
        for part in even_parts(tails, jobs.nj)
    ]
    counts = [count for done in step.run("decode", calls) for count in done.value]
    rows = [
        asdict(point) | {"wer": f"{100 * errors / words:.2f}", "errors": errors, "words": words}
        for point, (errors, words) in zip(estimated.value, counts, strict=True)
    ]
    write_delimited(step.staging / TABLE, rows)
    by_size = [[str(size), *(str(row["wer"]) for row in rows if row["utterances"] == size)] for size in sizes]
    print_table(["WER % by utterances and classes", *map(str, classes)], by_size)
