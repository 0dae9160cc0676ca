"""Tasks that run the tail of a chain over one job's stored features."""

import subprocess
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from steps_py.jobs.task import report_progress
from steps_py.kaldi.chain import Chain, Stage
from steps_py.kaldi.programs import GZIP, Command, Pipeline, run
from steps_py.kaldi.tables import Table, read_table

if TYPE_CHECKING:
    from steps_py.kaldi.archives import Matrices
    from steps_py.recognition.batch import Batch

LATTICES = "lat.gz"
TRANSFORMS = "trans"
# The name of the stored features that a chain's tail begins with.
MAIN_STREAM = "features"
# A batch ends once it has this many frames or values.
_FRAMES_IN_A_BATCH = 100_000
_VALUES_IN_A_BATCH = 16_000_000


def stored_source(name: str = MAIN_STREAM) -> Stage:
    return Stage("stored", {"name": name})


def pasting_command(tables: list[Path]) -> Command:
    """Writes the features of the scp files, joined frame by frame, to its standard output."""
    return ["paste-feats" if len(tables) > 1 else "copy-feats", *(f"scp:{table}" for table in tables), "ark:-"]


@dataclass(frozen=True)
class StoredUtterances:
    """One job's share of a data directory."""

    speakers: Path  # utt2spk
    streams: dict[str, list[Path]]  # by name, the scp files that stand side by side
    statistics: Path | None = None  # cmvn.scp
    labels: dict[str, Table] = field(default_factory=dict)

    @staticmethod
    def of_shard(folder: Path, labels: dict[str, Table] | None = None) -> "StoredUtterances":
        streams = {MAIN_STREAM: [folder / "feats.scp"]}
        return StoredUtterances(folder / "utt2spk", streams, folder / "cmvn.scp", labels or {})

    def batches(self, whole_speakers: bool = False) -> "Iterator[Batch]":
        from steps_py.kaldi.binary import read_matrices

        speakers = read_table(self.speakers)
        with ExitStack() as stack:
            pipelines = [Pipeline(pasting_command(tables), stdout=subprocess.PIPE) for tables in self.streams.values()]
            readers = [read_matrices(stack.enter_context(pipeline).stdout) for pipeline in pipelines]
            gathered: dict[str, Matrices] = {name: {} for name in self.streams}
            fullness = 0.0  # 1 is a full batch
            last_speaker = ""
            for entries in zip(*readers, strict=False):
                key, frames = entries[0]
                must_stay_together = whole_speakers and speakers[key] == last_speaker
                if fullness >= 1 and not must_stay_together:
                    yield from self._batch_of(gathered, speakers)
                    gathered = {name: {} for name in self.streams}
                    fullness = 0.0
                for name, (_, matrix) in zip(self.streams, entries, strict=True):
                    gathered[name][key] = matrix
                fullness += max(len(frames) / _FRAMES_IN_A_BATCH, frames.size / _VALUES_IN_A_BATCH)
                last_speaker = speakers[key]
        if gathered[MAIN_STREAM]:
            yield from self._batch_of(gathered, speakers)

    def _batch_of(self, gathered: "Mapping[str, Matrices]", speakers: Table) -> "Iterator[Batch]":
        """It is yielded, so that it is closed when the caller asks for the next."""
        from steps_py.recognition.batch import Batch, Features

        stored = {name: Features(frames, self.statistics) for name, frames in gathered.items()}
        with Batch({key: speakers[key] for key in gathered[MAIN_STREAM]}, stored=stored, labels=self.labels) as batch:
            yield batch


def decode_shard(folder: Path, tail: Chain, utterances: StoredUtterances, device: str) -> list[str]:
    """Write LATTICES, and return the utterances that got one."""
    from steps_py.kaldi.archives import write_entries
    from steps_py.recognition.loading import Loader

    decoded: list[str] = []
    with Loader(device) as loader, Pipeline(GZIP, feed=True, stdout=folder / LATTICES) as archive:
        chain = loader.chain(tail)
        for batch in utterances.batches(chain.scorer.needs_whole_speakers):
            lattices = chain.lattices(batch)
            write_entries(archive.stdin, lattices)
            decoded += lattices
            for key in batch.speakers:
                report_progress(key)
    return decoded


def estimate_transforms(folder: Path, tail: Chain, sample: StoredUtterances) -> None:
    """Write TRANSFORMS for the speakers, from all that the sample has of them."""
    from steps_py.kaldi.archives import write_matrices
    from steps_py.recognition.loading import Loader
    from steps_py.recognition.speaker_transforms import Fmllr

    transforms: Matrices = {}
    with Loader() as loader:
        chain = loader.chain(tail)
        fmllr = loader.stage(tail.adaptation[-1], Fmllr)
        for batch in sample.batches(whole_speakers=True):
            transforms |= fmllr.estimate(batch, chain, chain.unadapted_features(batch))
            for key in batch.speakers:
                report_progress(key)
    write_matrices(folder / TRANSFORMS, transforms)


def join_lattices(folder: Path, lattices: list[Path]) -> None:
    run(["cat", *lattices], stdout=folder / LATTICES)  # gzip files may simply follow each other
