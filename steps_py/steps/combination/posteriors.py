"""combine by the sum, the product or the full combination of posteriors."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from steps_py.errors import UserError, require, some
from steps_py.files import converted, digest, read_text
from steps_py.jobs.digests import content_digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import Step, open_step
from steps_py.jobs.task import call, call_by_name
from steps_py.kaldi.chain import Chain, Stage
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.graph_dir import GRAPH, check_graph
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import numbered_files
from steps_py.kaldi.network_files import WEIGHTS, read_description
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.stored_features import features_digest
from steps_py.kaldi.tables import select, write_table
from steps_py.steps.combination.experts import choose_experts, model_of
from steps_py.steps.combination.options import CombineOptions
from steps_py.steps.data.derived import Streams
from steps_py.steps.decoding.entries import search_entry
from steps_py.steps.decoding.output import decode_output, publish_lattices
from steps_py.steps.decoding.tasks import MAIN_STREAM, StoredUtterances, decode_shard, stored_source
from steps_py.steps.provenance import current_chain, origins_of

_MOST_STREAMS = 8
_LEVELS = "levels"
_LEARN = "steps_py.steps.combination.weight_learning:learn"


def combine_posteriors(
    graph_dir: Path,
    data: DataDir,
    sources: Sequence[Path],
    out: Path,
    model_dir: Path | None,
    options: CombineOptions,
    jobs: Jobs,
) -> None:
    combining = _Combining(graph_dir, data, Streams(sources), model_dir, options)
    chain = combining.chain({})
    inputs = combining.digests() | {"chain": digest(chain.relative_to(out))}
    del inputs["chains"]  # their paths are absolute, and the chain has the same as seen from here
    features = list(sources)
    if options.levels:
        features.append(options.levels)
    origins = origins_of(out, features=features, audio=sources[:1], model=[combining.model])
    output = decode_output(out, [graph_dir, combining.model, *sources])
    with open_step("combine", output, options, inputs, jobs, combining.check, origins) as step:
        if step:
            chain = combining.chain(combining.rule(step))
            combining.decode(step, chain, jobs.nj)
            chain.write(step.staging, seen_from=out)


class _Combining:
    def __init__(
        self, graph_dir: Path, data: DataDir, streams: Streams, model_dir: Path | None, options: CombineOptions
    ) -> None:
        self.graph = require(graph_dir / GRAPH, "Give the graph of one of the models.").absolute()
        self.data = data
        self.streams = streams
        self.options = options
        self.model = (model_dir or model_of(streams) or self.graph.parents[1]).resolve()
        self.transitions = require(self.model / "final.mdl", "Give --model-dir, whose transitions fit the posteriors.")
        self.experts = choose_experts(streams, options.experts)
        self.learning = Streams(options.learn_from) if options.learn_from else None
        self.levels = DataDir(options.levels) if options.levels and options.weights == "snr" else None
        self.alignments = numbered_files(options.alignments, "ali.{}.gz", "Run align.") if options.alignments else []

    def digests(self) -> dict[str, str]:
        files = [self.graph, self.transitions, self.model / WEIGHTS, *self.alignments]
        if self.options.priors:
            files.append(self.options.priors)
        return self.streams.digests() | {
            "files": content_digest(files),
            "levels": features_digest(self.levels) if self.levels else "",
            "learning": self.learning.digests()["features"] if self.learning else "",
        }

    def check(self) -> None:
        options = self.options
        first = self.streams.first
        self.streams.check()
        check_graph(self.graph.parent, self.model)
        if differing := sorted(set(self.data.utterances) ^ set(first.utterances)):
            raise UserError(f"{self.data.path} and {first.path} do not both have {some(differing)}.")
        has_all_singles = all([stream] in self.experts.subsets for stream in self.experts.streams)
        if options.method == "full" and (len(self.experts.streams) > _MOST_STREAMS or not has_all_singles):
            raise UserError(
                f"--method full needs an expert for each single stream, and at most {_MOST_STREAMS} streams."
            )
        if options.weights == "learned" and not (options.learn_from and options.alignments):
            raise UserError("--weights learned needs --learn-from and --alignments.")
        if self.learning and choose_experts(self.learning, options.experts) != self.experts:
            raise UserError("--learn-from must have the same experts as the inputs, in the same order.")
        if options.weights == "snr":
            if not self.levels or [stage.name for stage in self.levels.read_chain().features] != ["cube-root"]:
                raise UserError("--weights snr needs --levels, the data with features of --type cube-root.")
            if missing := sorted(set(first.utterances) - set(self.levels.utterances)):
                raise UserError(f"--levels {self.levels.path} lacks {some(missing)}.")

    def rule(self, step: Step) -> dict[str, Any]:
        """The options of the scorer, with the weights learned if they are to be."""
        description = read_description(self.model)
        rule = {
            "experts": self.experts,
            "method": self.options.method,
            "weighting": self.options.weights,
            "priors": _priors(self.model, self.options.priors, self.experts.states),
            "learned": [],
            "scale": description.scale if description else 1.0,
        }
        if self.learning and self.options.weights == "learned":
            self.learning.check()
            [tables] = self.learning.parts(step, 1)
            learn = call_by_name(
                _LEARN, rule=rule, tables=tables, archives=self.alignments, transitions=self.transitions
            )
            rule["learned"] = step.run_one("weights", learn).value
        return converted(rule, dict)

    def chain(self, rule: dict[str, Any]) -> Chain:
        levels = [current_chain(self.levels)] if self.levels else []
        return Chain(
            features=[Stage.of("paste", inputs=self.streams.chains())],
            scorer=Stage.of("posteriors", rule, {"transitions": self.transitions}, levels),
            decoder=search_entry(Lang(self.graph.parent), self.options),
        )

    def decode(self, step: Step, chain: Chain, nj: int) -> None:
        assert chain.scorer
        stored_levels = [Chain(features=[stored_source(_LEVELS)])] if self.levels else []
        tail = replace(chain, features=[stored_source()], scorer=replace(chain.scorer, inputs=stored_levels))
        calls = []
        parts = zip(even_parts(self.data.utterances, nj), self.streams.parts(step, nj), strict=True)
        for job, (keys, tables) in enumerate(parts):
            streams = {MAIN_STREAM: tables}
            if self.levels:
                streams[_LEVELS] = [
                    write_table(step.work / f"levels.{job}.scp", select(self.levels["feats.scp"], keys))
                ]
            speakers = write_table(step.work / f"utt2spk.{job}", select(self.data.utt2spk, keys))
            calls.append(call(decode_shard, tail, StoredUtterances(speakers, streams), "cpu"))
        publish_lattices(step, step.run("decode", calls, len(self.data.utterances)), self.data.utterances)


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
    if len(counts) != states or counts.min() < 0 or not 0 < counts.sum() < np.inf:
        raise UserError(
            f"the posteriors have {states} states, so {counts_file or model} needs as many counts, not {len(counts)}."
        )
    # A state that never occurs has a high prior, to keep decoding away. Our networks' priors are so already.
    if counts_file:
        counts = np.where(counts > 0, counts / counts.sum(), 1)
    return [float(prior) for prior in counts]
