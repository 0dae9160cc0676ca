"""What decode and adapt share: their inputs, their shards, and the lattices that they publish."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from steps_py.files import digest, write_atomically
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import Step, open_step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import Chain, Stage
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.fmllr import utterances_to_adapt_on
from steps_py.kaldi.graph_dir import Graphs, check_graph
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import ModelDir
from steps_py.kaldi.shards import Shard, split_by_speaker, write_shards
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.stored_features import features_digest
from steps_py.kaldi.tables import Table, select
from steps_py.recognition.options import SearchOptions, check_length
from steps_py.rounding import divide_up
from steps_py.steps.decoding import entries, tasks
from steps_py.steps.decoding.earlier import decoder_entry, first_system_of
from steps_py.steps.decoding.output import decode_output, keep_lattices, warn_of_missing
from steps_py.steps.decoding.tasks import StoredUtterances
from steps_py.steps.provenance import current_chain, origins_of


@dataclass
class SpeakerGroup:
    """One job of upstream's split. The search runs on its pieces, so that few speakers still fill many jobs."""

    shard: Shard
    pieces: list[Shard]
    transforms: Path | None = None


class Decoding:
    def __init__(self, graph_dir: Path, data_dir: Path, model_dir: Path) -> None:
        self.graphs = Graphs(graph_dir)
        self.lang = Lang(graph_dir)
        self.data = DataDir(data_dir)
        self.model = ModelDir(model_dir)
        self.groups: list[SpeakerGroup] = []

    def chain(self, options: SearchOptions, scorer: Stage | None = None) -> Chain:
        """From the audio to the lattices, without adaptation."""
        chain = entries.with_model(current_chain(self.data), self.model, scorer)
        return replace(chain, decoder=decoder_entry(self.lang.path, self.model, options))

    def tail(self, chain: Chain, options: SearchOptions) -> Chain:
        """The part of the chain that is still to be run: the features, and any graphs of utterances, are stored."""
        decoder = chain.decoder
        if self.graphs.per_utterance:
            decoder = Stage.of("stored-graphs", options.only_search(), {"graphs": self.graphs.file})
        return Chain(
            features=[tasks.stored_source()],
            feature_stages=self.model.feature_stages(),
            adaptation=chain.adaptation,
            scorer=chain.scorer,
            decoder=decoder,
        )

    def digests(self) -> dict[str, str]:
        return {"graph": self.graphs.digest(), "model": self.model.digest(), "features": features_digest(self.data)}

    def check(self) -> None:
        self.model.check_features(self.data)
        check_graph(self.lang.path, self.model.path)
        self.graphs.check_utterances(self.data)
        if "utt2num_frames" in self.data:  # without it, only the search finds out
            for utterance, frames in self.data.frame_counts().items():
                check_length(utterance, frames)

    @contextmanager
    def open_step(
        self,
        name: str,
        out: Path,
        options: Any,
        chain: Chain,
        jobs: Jobs,
        inputs: Mapping[str, str] | None = None,
        builds_on: Sequence[Path] = (),
    ) -> Iterator[Step | None]:
        """`builds_on` are other directories that the step reads, such as a first pass."""
        digests = {**self.digests(), **(inputs or {}), "chain": digest(chain.relative_to(out))}
        earlier = list(builds_on)
        if first_system := first_system_of(self.lang.path):
            earlier.append(first_system)
        origins = origins_of(
            out, features=[self.data.path], audio=[self.data.path], model=[self.model.path], lattices=earlier
        )
        output = decode_output(out, [self.lang.path, self.data.path, self.model.path, *builds_on])
        with open_step(name, output, options, digests, jobs, self.check, origins) as step:
            if step:
                self._split(step, jobs.nj)
            yield step

    def _split(self, step: Step, nj: int) -> None:
        parts = split_by_speaker(self.data, nj, say_if_fewer=False)
        pieces_in_a_group = 1 if self.model.needs_whole_speakers else divide_up(nj, len(parts))
        for number, shard in enumerate(write_shards(self.data, parts, step.work / "shards"), 1):
            cuts = even_parts(shard.utterances, pieces_in_a_group)
            pieces = write_shards(self.data, cuts, step.work / f"pieces{number}") if len(cuts) > 1 else [shard]
            self.groups.append(SpeakerGroup(shard, pieces))

    def estimate_transforms(self, step: Step, tail: Chain, most_frames: int) -> None:
        """Run the chain's own adaptation, on a sample of each speaker."""
        chosen = set(utterances_to_adapt_on(self.data.speakers, self.data.frame_counts(), most_frames))
        parts = [sorted(chosen.intersection(group.shard.utterances)) for group in self.groups]
        shards = write_shards(self.data, parts, step.work / "sample")
        calls = [call(tasks.estimate_transforms, tail, StoredUtterances.of_shard(shard.folder)) for shard in shards]
        for group, done in zip(self.groups, step.run("fmllr", calls, len(chosen)), strict=True):
            group.transforms = done.folder / tasks.TRANSFORMS

    def search(self, step: Step, tail: Chain, device: str = "cpu", labels: Mapping[str, Table] | None = None) -> None:
        """Decode all pieces, and stage upstream's files."""
        calls = []
        for group in self.groups:
            own_tail = tail
            if group.transforms:
                own_tail = replace(tail, adaptation=[entries.transforms_entry([group.transforms])])
            for piece in group.pieces:
                own_labels = {name: select(table, piece.utterances) for name, table in (labels or {}).items()}
                utterances = StoredUtterances.of_shard(piece.folder, own_labels)
                calls.append(call(tasks.decode_shard, own_tail, utterances, device))
        results = step.run("decode", calls, len(self.data.utterances))
        warn_of_missing(step, results, self.data.utterances)

        keep_lattices(step, self._join_pieces(step, [done.folder / tasks.LATTICES for done in results]))
        for job, group in enumerate(self.groups, 1):
            if group.transforms:
                step.keep(group.transforms, f"trans.{job}")
        if self.model.network or self.model.subsampling > 1:
            write_atomically(step.staging / "frame_subsampling_factor", f"{self.model.subsampling}\n")

    def _join_pieces(self, step: Step, archives: list[Path]) -> list[Path]:
        """From the lattices of all pieces, in order, to one archive for each group."""
        if len(archives) == len(self.groups):
            return archives
        remaining = iter(archives)
        calls = [call(tasks.join_lattices, list(islice(remaining, len(group.pieces)))) for group in self.groups]
        return [done.folder / tasks.LATTICES for done in step.run("join", calls)]
