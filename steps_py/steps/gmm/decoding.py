"""What decode and adapt share: their inputs, their shards, and the lattices that they publish."""

import copy
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, some
from steps_py.files import write_atomically
from steps_py.jobs.step import Done, Output, Step
from steps_py.jobs.task import Call, call
from steps_py.kaldi.chain import Stage, read_chain
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.graph_dir import Graphs, check_graph
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import ModelDir
from steps_py.kaldi.search import DECODED_MARK, LATTICES, SearchOptions, check_length
from steps_py.kaldi.shards import Shard, split_by_speaker, write_shards
from steps_py.kaldi.split import even_parts, evenly_spaced
from steps_py.kaldi.stored_features import features_digest
from steps_py.kaldi.tables import read_symbols
from steps_py.steps.gmm import decode_tasks as tasks
from steps_py.steps.gmm.decode_tasks import Features

STALE = ("lat.*.gz", "trans.[0-9]*", "num_jobs", "chain.json", "wer_[0-9]*", "scoring_kaldi/best_wer")


def check_vocabulary(decode: Path, lang: Lang) -> None:
    """Upstream's decodes have no chain, and usually lie beside their graph."""
    decoder = read_chain(decode).decoder
    path = decode / decoder.files.get("words", "") if decoder else decode
    words = path if path.is_file() else decode.absolute().parent / "graph/words.txt"
    if words.exists() and (differing := sorted({word for word, _ in read_symbols(words).items() ^ lang.words.items()})):
        raise UserError(f"{decode} was decoded with another vocabulary than {lang.path} has ({some(differing)}).")


def publish_lattices(step: Step, results: Sequence[Done[list[str]]], utterances: Sequence[str]) -> None:
    """From tasks that each wrote LATTICES, and returned the utterances in them."""
    _warn_of_missing(step, utterances, {key for done in results for key in done.value})
    keep_lattices(step, [done.folder / LATTICES for done in results])


def keep_lattices(step: Step, archives: Sequence[Path]) -> None:
    for job, archive in enumerate(archives, 1):
        step.keep(archive, f"lat.{job}.gz")
    write_atomically(step.staging / "num_jobs", f"{len(archives)}\n")


def _warn_of_missing(step: Step, utterances: Sequence[str], decoded: set[str]) -> None:
    if missing := [key for key in utterances if key not in decoded]:
        warn(f"no lattice for {some(missing)}, which will count as deletions. See {step.logs.path}, or widen --beam.")


@dataclass
class SpeakerGroup:
    """One job of upstream's split. The search runs on its pieces, so that few speakers still fill many jobs."""

    shard: Shard
    pieces: list[Shard]
    lattices: list[Path]
    transforms: Path | None = None


class Decoding:
    def __init__(self, graph_dir: Path, data_dir: Path, model_dir: Path) -> None:
        self.graphs = Graphs(graph_dir)
        self.lang, self.data, self.model = Lang(graph_dir), DataDir(data_dir), ModelDir(model_dir)
        self.groups: list[SpeakerGroup] = []
        self.decoded: set[str] = set()

    def digests(self) -> dict[str, str]:
        return {
            "graph": self.graphs.digest(),
            "model": self.model.digest(),
            "features": features_digest(self.data),
        }

    def output(self, out: Path, *other_inputs: Path) -> Output:
        return Output(out, "num_jobs", STALE, sources=[self.lang.path, self.data.path, self.model.path, *other_inputs])

    def check(self) -> None:
        self.model.check_features(self.data)
        check_graph(self.lang.path, self.model.path)
        self.graphs.check_utterances(self.data)
        if "utt2num_frames" in self.data:  # without it, only the search finds out
            for utterance, frames in self.data.frame_counts().items():
                check_length(utterance, frames)

    def split(self, step: Step, groups: int, nj: int) -> None:
        self._divide(split_by_speaker(self.data, groups, say_if_fewer=False), nj, step.work)

    def _divide(self, parts: list[list[str]], nj: int, folder: Path) -> None:
        self.groups = []
        for number, shard in enumerate(write_shards(self.data, parts, folder / "shards"), 1):
            cuts = even_parts(shard.utterances, -(-nj // len(parts)))
            pieces = write_shards(self.data, cuts, folder / f"pieces{number}") if len(cuts) > 1 else [shard]
            self.groups.append(SpeakerGroup(shard, pieces, []))

    def sample(self, step: Step, most_frames: int, nj: int) -> "Decoding":
        """The same groups, with about this much of each speaker, from all through their utterances."""
        frames, chosen = self.data.frame_counts(), set[str]()
        for keys in self.data.speakers.values():
            share = most_frames / max(sum(frames.get(key, 0) for key in keys), 1)
            chosen.update(evenly_spaced(keys, math.ceil(share * len(keys))))
        sample = copy.copy(self)
        parts = [[key for key in group.shard.utterances if key in chosen] for group in self.groups]
        sample._divide(parts, nj, step.work / "sample")
        return sample

    def features(self, group: SpeakerGroup, shard: Shard) -> Features:
        return Features(shard.folder, self.model.processing, group.transforms)

    def search(self, step: Step, name: str, make_call: Callable[[Features, Path], Call[list[str]]]) -> None:
        """`make_call` gets the features and the graph of a piece."""
        calls = [
            make_call(self.features(group, piece), self.graphs.of_shard(piece.folder))
            for group in self.groups
            for piece in group.pieces
        ]
        results = step.run(name, calls, sum(len(group.shard.utterances) for group in self.groups), DECODED_MARK)
        self.decoded = {key for result in results for key in result.value}
        remaining = iter(results)
        for group in self.groups:
            group.lattices = [next(remaining).folder / LATTICES for _ in group.pieces]

    def publish(self, step: Step, search: SearchOptions, adaptation: Sequence[Stage]) -> None:
        _warn_of_missing(step, self.data.utterances, self.decoded)
        divided = [group for group in self.groups if len(group.lattices) > 1]
        joined = step.run("join", [call(tasks.join_lattices, group.lattices) for group in divided])
        for group, done in zip(divided, joined, strict=True):
            group.lattices = [done.folder / LATTICES]
        keep_lattices(step, [group.lattices[0] for group in self.groups])
        for job, group in enumerate(self.groups, 1):
            if group.transforms:
                step.keep(group.transforms, f"trans.{job}")
        graph_files = {"graph": self.graphs.file, "words": self.lang.path / "words.txt"}
        decoder = replace(
            Stage.of("latgen", search.only_search()),
            files={role: os.path.relpath(path, step.out) for role, path in graph_files.items()},
        )
        own = replace(self.model.chain, feature_stages=self.model.processing.stages()).moved(self.model.path, step.out)
        chain = self.data.read_chain().moved(self.data.path, step.out)
        stages = [*chain.feature_stages, *own.feature_stages]
        chain = replace(chain, feature_stages=stages, scorer=own.scorer, adaptation=list(adaptation), decoder=decoder)
        chain.write(step.staging)
