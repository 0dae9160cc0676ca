"""A data directory whose features are computed from those of others."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from steps_py.errors import UserError, some
from steps_py.files import digest, read_text, write_atomically
from steps_py.jobs.digests import joint_digest
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import Step
from steps_py.jobs.task import Call
from steps_py.kaldi.chain import Chain, read_chain
from steps_py.kaldi.datadir import FEATURE_FILES, DataDir, format_data_dir
from steps_py.kaldi.programs import Command
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.stored_features import features_digest
from steps_py.kaldi.tables import Table, merge_tables, read_table, select, with_absolute_paths, write_table
from steps_py.steps.data.feature_store import STORE_FEATURES, publish_features
from steps_py.steps.data.output import data_output, stage_files
from steps_py.steps.provenance import current_chain

# Ends the pipeline of a task that makes derived features; `frame_counts` is then what the task returns.
STORE: Command = ["copy-feats", "--write-num-frames=ark,t:frames", *STORE_FEATURES]


def frame_counts(folder: Path) -> Table:
    return read_table(folder / "frames")


class Streams:
    """Data directories that have the same utterances on the same frames. The first one's tables stand for all."""

    def __init__(self, directories: Sequence[Path]) -> None:
        self.all = [DataDir(directory) for directory in directories]
        self.first = self.all[0]
        kept = self.first.subset(self.first.utterances).items()
        self._tables = {name: table for name, table in kept if name not in FEATURE_FILES}

    def digests(self) -> dict[str, str]:
        return {
            "features": joint_digest(*(features_digest(data) for data in self.all)),
            "tables": digest(self._tables),
            "chains": digest(self.chains()),
        }

    def chains(self) -> list[Chain]:
        return [current_chain(data) for data in self.all]

    def output(self, out: Path, *others: Path) -> StepOutput:
        directories = [data.path for data in self.all]
        archives = []
        for data in self.all:
            archives.extend(data.archives)
        return data_output(out, [*others, *directories, *archives])

    def check(self) -> None:
        if len(self.all) == 1:
            return
        frames = self.first.frame_counts()
        for other in self.all[1:]:
            if differing := sorted(frames.keys() ^ other.utt2spk.keys()):
                raise UserError(f"{self.first.path} and {other.path} do not both have {some(differing)}.")
            if unequal := [key for key, count in other.frame_counts().items() if count != frames.get(key, count)]:
                raise UserError(
                    f"{self.first.path} and {other.path} have other numbers of frames for {some(unequal)}. "
                    "Make them with the same frame length, shift and subsampling."
                )

    def parts(self, step: Step, nj: int) -> list[list[Path]]:
        """For each job, an scp file of each stream."""
        parts = []
        for job, keys in enumerate(even_parts(self.first.utterances, nj)):
            files = []
            for stream, data in enumerate(self.all):
                features = with_absolute_paths(select(data["feats.scp"], keys))
                files.append(write_table(step.work / f"{job}.{stream}.scp", features))
            parts.append(files)
        return parts

    def publish(self, step: Step, name: str, calls: Sequence[Call[Table]], made: Chain, subsampling: int = 1) -> None:
        """The calls end in STORE, and `made` describes their features."""
        data = self.first
        parts = step.run(name, calls)
        stage_files(step, format_data_dir(self._tables))
        replace(read_chain(data.path), features=[], feature_stages=[]).write(step.staging)
        publish_features(step, [part.folder for part in parts], data, made)
        write_table(step.staging / "utt2num_frames", merge_tables(part.value for part in parts))
        shift = float(read_text(data.path / "frame_shift")) if "frame_shift" in data else 0.01
        write_atomically(step.staging / "frame_shift", f"{shift * subsampling:g}\n")
