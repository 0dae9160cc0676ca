"""What decode and adapt share: their inputs, their shards, and the lattices that they publish."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, require, some
from steps_py.files import read_text, write_atomically
from steps_py.jobs.record import content_digest, read_record
from steps_py.jobs.step import Output, Step
from steps_py.jobs.task import Call, call
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import ModelDir
from steps_py.kaldi.search import DECODED_MARK, LATTICES, SearchOptions
from steps_py.kaldi.shards import Shard, features_digest, split_by_speaker, write_shards
from steps_py.kaldi.split import even_parts
from steps_py.steps.gmm import decode_tasks as tasks
from steps_py.steps.gmm.decode_tasks import Features

STALE = ("lat.*.gz", "trans.[0-9]*", "num_jobs", "chain.json", "wer_[0-9]*", "scoring_kaldi")


@dataclass
class SpeakerGroup:
    """One job of upstream's split. The search runs on its pieces, so that few speakers still fill many jobs."""

    shard: Shard
    pieces: list[Shard]
    lattices: list[Path]
    transforms: Path | None = None


class Decoding:
    def __init__(self, graph_dir: Path, data_dir: Path, model_dir: Path) -> None:
        self.graph = require(graph_dir / "HCLG.fst", "Make the graph with `steps-py make-graph`.").absolute()
        self.lang, self.data, self.model = Lang(graph_dir), DataDir(data_dir), ModelDir(model_dir)
        self.groups: list[SpeakerGroup] = []
        self.decoded: set[str] = set()

    def digests(self) -> dict[str, str]:
        return {
            "graph": content_digest([self.graph]),
            "model": self.model.digest(),
            "features": features_digest(self.data),
        }

    def output(self, out: Path, *other_inputs: Path) -> Output:
        return Output(out, "num_jobs", STALE, sources=[self.lang.path, self.data.path, self.model.path, *other_inputs])

    def check(self) -> None:
        self.model.check_features(self.data)
        self.lang.check_phones_of(self.model.path)
        record, counted = read_record(self.lang.path), self.lang.path / "num_pdfs"
        other_tree = record and record.inputs.get("tree") not in (None, content_digest([self.model.path / "tree"]))
        if other_tree or (counted.exists() and read_text(counted).strip() != str(self.model.info["number of pdfs"])):
            raise UserError(
                f"{self.lang.path} was made for another model than {self.model.path}. Run make-graph again."
            )

    def split(self, step: Step, groups: int, nj: int) -> None:
        parts = split_by_speaker(self.data, groups, say_if_fewer=False)
        for number, shard in enumerate(write_shards(self.data, parts, step.work / "shards"), 1):
            cuts = even_parts(shard.utterances, -(-nj // len(parts)))
            pieces = write_shards(self.data, cuts, step.work / f"pieces{number}") if len(cuts) > 1 else [shard]
            self.groups.append(SpeakerGroup(shard, pieces, []))

    def features(self, group: SpeakerGroup, shard: Shard) -> Features:
        return Features(shard.folder, self.model.processing, group.transforms)

    def search(self, step: Step, name: str, make_call: Callable[[SpeakerGroup, Features], Call[list[str]]]) -> None:
        calls = [make_call(group, self.features(group, piece)) for group in self.groups for piece in group.pieces]
        results = step.run(name, calls, len(self.data.utterances), DECODED_MARK)
        self.decoded = {key for result in results for key in result.value}
        remaining = iter(results)
        for group in self.groups:
            group.lattices = [next(remaining).folder / LATTICES for _ in group.pieces]

    def publish(self, step: Step, search: SearchOptions, adaptation: Sequence[Stage]) -> None:
        if missing := [key for key in self.data.utterances if key not in self.decoded]:
            warn(f"no lattice for {some(missing)}, which will count as deletions. See {step.logs}, or widen --beam.")
        divided = [group for group in self.groups if len(group.lattices) > 1]
        joined = step.run("join", [call(tasks.join_lattices, group.lattices) for group in divided])
        for group, done in zip(divided, joined, strict=True):
            group.lattices = [done.folder / LATTICES]
        for job, group in enumerate(self.groups, 1):
            step.keep(group.lattices[0], f"lat.{job}.gz")
            if group.transforms:
                step.keep(group.transforms, f"trans.{job}")
        write_atomically(step.staging / "num_jobs", f"{len(self.groups)}\n")
        graph_files = {"graph": self.graph, "words": self.lang.path / "words.txt"}
        decoder = replace(
            Stage.of("latgen", search.only_search()),
            files={role: os.path.relpath(path, step.out) for role, path in graph_files.items()},
        )
        own = replace(self.model.chain, feature_stages=self.model.processing.stages()).moved(self.model.path, step.out)
        chain = self.data.read_chain().moved(self.data.path, step.out)
        stages = [*chain.feature_stages, *own.feature_stages]
        chain = replace(chain, feature_stages=stages, scorer=own.scorer, adaptation=list(adaptation), decoder=decoder)
        chain.write(step.staging)
