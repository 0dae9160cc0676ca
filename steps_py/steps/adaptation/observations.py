"""What adaptation learns from: features and state posteriors, from a first pass or from alignments, readable by key."""

from pathlib import Path
from typing import TYPE_CHECKING

from steps_py.errors import UserError, some
from steps_py.jobs.digests import content_digest
from steps_py.jobs.record import read_record
from steps_py.jobs.step import Step
from steps_py.jobs.task import call
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.model_dir import ModelDir, numbered_files
from steps_py.kaldi.processing import Processing
from steps_py.kaldi.programs import gunzipped, run
from steps_py.kaldi.shards import split_by_speaker, write_shards
from steps_py.kaldi.stored_features import features_digest
from steps_py.kaldi.tables import Table, read_scp
from steps_py.steps.data.feature_store import STORE_FEATURES
from steps_py.steps.gmm.alignment_tasks import tolerating_no_alignment
from steps_py.steps.gmm.speaker_transforms import joined_transforms

if TYPE_CHECKING:
    from steps_py.recognition.mllr import Observations

_CURE = "Give the output of `steps-py decode` or `steps-py align`, with this model and on the adaptation data."


class AdaptationLabels:
    """A decode or alignments of some data."""

    def __init__(self, directory: Path, data: DataDir, model: ModelDir) -> None:
        self.directory = directory
        self.data = data
        self.model = model
        self.is_supervised = (directory / "ali.1.gz").exists()
        self.archives = numbered_files(directory, "ali.{}.gz" if self.is_supervised else "lat.{}.gz", _CURE)
        self.transforms = numbered_files(directory, "trans.{}", _CURE) if model.is_speaker_adapted else []
        if self.is_supervised:
            if content_digest([directory / "tree"]) != content_digest([model.path / "tree"]):
                raise UserError(f"{directory} was aligned with another tree than that of {model.path}. {_CURE}")
        elif record := read_record(directory):
            ours = {"features": features_digest(data), "model": model.digest()}
            if changed := [role for role in ours if not record.has_input(role, ours[role])]:
                raise UserError(f"{directory} was not decoded with this {' and '.join(changed)}. {_CURE}")

    def digests(self) -> dict[str, str]:
        # Finished steps have recorded the role `heard`, so it keeps its name.
        return {"labels": content_digest([*self.archives, *self.transforms]), "heard": features_digest(self.data)}

    def observe(self, step: Step, nj: int, acwt: float) -> "Observations":
        """Of those utterances that have labels."""
        from steps_py.recognition.mllr import Observations

        transforms = joined_transforms(step, self.transforms, self.data)
        shards = write_shards(self.data, split_by_speaker(self.data, nj, say_if_fewer=False), step.work / "labelled")
        calls = [call(store_features, shard.folder, self.model.processing, transforms) for shard in shards]
        calls += [call(store_posteriors, archive, self.is_supervised, acwt) for archive in self.archives]
        results = step.run("observe", calls)
        features: Table = {}
        for done in results[: len(shards)]:
            features |= read_scp(done.folder / "feats.scp", done.folder)
        posteriors: Table = {}
        for done in results[len(shards) :]:
            posteriors |= read_scp(done.folder / "post.scp", done.folder)
        missing = sorted(features.keys() - posteriors.keys())
        if 2 * len(missing) > len(features):
            raise UserError(f"{self.directory} has nothing for most of {self.data.path} ({some(missing)}). {_CURE}")
        return Observations(features, posteriors).of(sorted(features.keys() & posteriors.keys()))


def store_features(folder: Path, shard: Path, processing: Processing, transforms: Path | None) -> None:
    run(*processing.commands(shard, transforms), ["copy-feats", *STORE_FEATURES], cwd=folder)


def store_posteriors(folder: Path, archive: Path, is_alignments: bool, acwt: float) -> None:
    program = ["ali-to-post"] if is_alignments else ["lattice-to-post", f"--acoustic-scale={acwt}"]
    source = [*program, f"ark:{gunzipped(archive)}", "ark:-"]
    with tolerating_no_alignment():  # a job in which nothing aligned leaves an empty archive
        run(source, ["copy-post", "ark:-", "ark,scp:post.ark,post.scp"], cwd=folder)
