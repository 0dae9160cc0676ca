"""combine by the sum, the product or the full combination of posteriors."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from steps_py.errors import UserError, require, some
from steps_py.files import read_text
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import content_digest
from steps_py.jobs.step import Output, open_step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import Chain, Stage
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.graph_dir import GRAPH, check_graph
from steps_py.kaldi.model_dir import numbered_files
from steps_py.kaldi.network_files import WEIGHTS, read_description
from steps_py.kaldi.search import DECODED_MARK
from steps_py.kaldi.stored_features import features_digest
from steps_py.kaldi.tables import select, write_table
from steps_py.steps.combination.experts import Panel, model_of, read_panel
from steps_py.steps.combination.options import CombineOptions
from steps_py.steps.data.derived import Streams
from steps_py.steps.gmm.decoding import STALE, publish_lattices

_MOST_STREAMS = 8


def combine_posteriors(
    graph_dir: Path,
    data: DataDir,
    sources: Sequence[Path],
    out: Path,
    model_dir: Path | None,
    options: CombineOptions,
    jobs: Jobs,
) -> None:
    graph, streams = (
        require(graph_dir / GRAPH, "Give the graph of one of the models.").absolute(),
        Streams(sources),
    )
    model = (model_dir or model_of(streams) or graph.parents[1]).resolve()
    transitions = require(model / "final.mdl", "Give --model-dir, whose transitions fit the posteriors.")
    panel, learning = read_panel(streams, options.experts), Streams(options.learn_from) if options.learn_from else None
    levels = DataDir(options.levels) if options.levels and options.weights == "snr" else None
    alignments = numbered_files(options.alignments, "ali.{}.gz", "Run align.") if options.alignments else []
    files = [graph, transitions, model / WEIGHTS, *alignments, *filter(None, [options.priors])]
    inputs = streams.digests() | {"files": content_digest(files), "levels": features_digest(levels) if levels else ""}
    inputs["learning"] = learning.digests()["features"] if learning else ""

    def check() -> None:
        streams.check()
        check_graph(graph_dir, model)
        if differing := sorted(set(data.utterances) ^ set(streams.first.utterances)):
            raise UserError(f"{data.path} and {streams.first.path} do not both have {some(differing)}.")
        _check_options(panel, options, levels, streams)
        if learning and read_panel(learning, options.experts) != panel:
            raise UserError("--learn-from must have the same experts as the inputs, in the same order.")

    with open_step(
        "combine",
        Output(out, "num_jobs", STALE, sources=[graph_dir, model, *sources]),
        options,
        inputs,
        jobs,
        check=check,
    ) as step:
        if not step:
            return
        from steps_py.steps.combination import posterior_tasks as tasks

        description = read_description(model)
        rule = tasks.Rule(panel, options.method, options.weights, _priors(model, options.priors, panel.states), [])
        if learning and options.weights == "learned":
            learning.check()
            learn = call(tasks.learn, rule, learning.parts(step, 1)[0], alignments, transitions)
            rule = replace(rule, learned=step.run_one("weights", learn).value)
        scale, search = description.scale if description else 1.0, options.only_search()
        level_table = (
            write_table(step.work / "levels.scp", select(levels["feats.scp"], data.utterances)) if levels else None
        )
        calls = [
            call(tasks.decode_shard, rule, part, level_table, scale, transitions, graph, search)
            for part in streams.parts(step, jobs.nj)
        ]
        publish_lattices(step, step.run("decode", calls, len(data.utterances), DECODED_MARK), data.utterances)
        scorer = Stage(
            "posteriors", {"method": options.method, "scale": scale, "weights": rule.learned or options.weights}
        )
        Chain(scorer=scorer, decoder=Stage.of("latgen", search)).write(step.staging)


def _check_options(panel: Panel, options: CombineOptions, levels: DataDir | None, streams: Streams) -> None:
    seen = sorted({stream for subset in panel.subsets for stream in subset})
    if options.method == "full" and (len(seen) > _MOST_STREAMS or any([s] not in panel.subsets for s in seen)):
        raise UserError(f"--method full needs an expert for each single stream, and at most {_MOST_STREAMS} streams.")
    if options.weights == "learned" and not (options.learn_from and options.alignments):
        raise UserError("--weights learned needs --learn-from and --alignments.")
    if options.weights == "snr":
        if not levels or [stage.name for stage in levels.read_chain().features] != ["cube-root"]:
            raise UserError("--weights snr needs --levels, the data with features of --type cube-root.")
        if missing := sorted(set(streams.first.utterances) - set(levels.utterances)):
            raise UserError(f"--levels {levels.path} lacks {some(missing)}.")


def _priors(model: Path, counts_file: Path | None, states: int) -> list[float]:
    import numpy as np

    if counts_file:
        try:
            counts = np.array(re.findall(r"[^\s\[\]]+", read_text(require(counts_file, "Check --priors."))), float)
        except ValueError as error:
            raise UserError(f"{counts_file} must hold a count for each state: {error}") from None
    else:
        with np.load(require(model / WEIGHTS, "For posteriors of another tool, give --priors.")) as arrays:
            counts = np.exp(arrays["log_priors"].astype(float))
    if len(counts) != states or not counts.min() >= 0 < counts.sum() < np.inf:
        raise UserError(
            f"the posteriors have {states} states, so {counts_file or model} needs as many counts, not {len(counts)}."
        )
    # Our networks' priors are not normalised again: a state that never occurs has a high one, to keep decoding away.
    return list(map(float, np.where(counts > 0, counts / counts.sum(), 1) if counts_file else counts))
