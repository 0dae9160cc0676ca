"""What adaptation learns from: features and state posteriors, from a first pass or from alignments, readable by key."""

from dataclasses import dataclass
from pathlib import Path

from steps_py.errors import UserError, some
from steps_py.jobs.record import content_digest, read_record
from steps_py.jobs.step import Step
from steps_py.jobs.task import call
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.model_dir import ModelDir, numbered_files
from steps_py.kaldi.programs import Command, gunzipped, run
from steps_py.kaldi.shards import split_by_speaker, write_shards
from steps_py.kaldi.stored_features import features_digest
from steps_py.kaldi.tables import Table, read_scp, write_table
from steps_py.steps.data.feature_store import STORE_FEATURES
from steps_py.steps.gmm.alignment_tasks import tolerating_no_alignment
from steps_py.steps.gmm.decode_tasks import Features, lattice_posteriors
from steps_py.steps.gmm.speaker_transforms import joined_transforms

_CURE = "Give the output of `steps-py decode` or `steps-py align`, with this model and on the adaptation data."


@dataclass(frozen=True)
class Observations:
    """The scp entries of some utterances."""

    features: Table
    posteriors: Table

    def of(self, keys: list[str]) -> "Observations":
        return Observations(*({key: table[key] for key in keys} for table in (self.features, self.posteriors)))

    def specifiers(self, folder: Path) -> tuple[str, str]:
        features, posteriors = (write_table(folder / f"{name}.scp", table) for name, table in vars(self).items())
        return f"scp:{features}", f"scp:{posteriors}"


class Labels:
    """A decode or alignments of some data."""

    def __init__(self, directory: Path, data: DataDir, model: ModelDir) -> None:
        self.directory, self.data, self.model = directory, data, model
        self.is_supervised = (directory / "ali.1.gz").exists()
        self.archives = numbered_files(directory, "ali.{}.gz" if self.is_supervised else "lat.{}.gz", _CURE)
        self.transforms = numbered_files(directory, "trans.{}", _CURE) if model.is_speaker_adapted else []
        tree, record = content_digest([model.path / "tree"]), read_record(directory)
        if self.is_supervised and content_digest([directory / "tree"]) != tree:
            raise UserError(f"{directory} was aligned with another tree than that of {model.path}. {_CURE}")
        if record and not self.is_supervised:
            ours = {"features": features_digest(data), "model": model.digest()}
            if changed := [role for role in ours if record.inputs.get(role) != ours[role]]:
                raise UserError(f"{directory} was not decoded with this {' and '.join(changed)}. {_CURE}")

    def digests(self) -> dict[str, str]:
        return {"labels": content_digest([*self.archives, *self.transforms]), "heard": features_digest(self.data)}

    def observe(self, step: Step, nj: int, acwt: float) -> Observations:
        """Of those utterances that have labels."""
        transforms = joined_transforms(step, self.transforms, self.data)
        shards = write_shards(self.data, split_by_speaker(self.data, nj, say_if_fewer=False), step.work / "heard")
        calls = [call(store_features, Features(shard.folder, self.model.processing, transforms)) for shard in shards]
        calls += [call(store_posteriors, archive, self.is_supervised, acwt) for archive in self.archives]
        folders = [done.folder for done in step.run("observe", calls)]
        features, posteriors = (
            {key: entry for folder in part for key, entry in read_scp(folder / name, folder).items()}
            for name, part in (("feats.scp", folders[: len(shards)]), ("post.scp", folders[len(shards) :]))
        )
        if 2 * len(missing := sorted(features.keys() - posteriors.keys())) > len(features):
            raise UserError(f"{self.directory} has nothing for most of {self.data.path} ({some(missing)}). {_CURE}")
        return Observations(features, posteriors).of(sorted(features.keys() & posteriors.keys()))


def store_features(folder: Path, features: Features) -> None:
    run(*features.commands, ["copy-feats", *STORE_FEATURES], cwd=folder)


def store_posteriors(folder: Path, archive: Path, is_alignments: bool, acwt: float) -> None:
    source: Command = ["ali-to-post", f"ark:{gunzipped(archive)}", "ark:-"]
    if not is_alignments:
        source = lattice_posteriors([archive], acwt)
    with tolerating_no_alignment():  # a job in which nothing aligned leaves an empty archive
        run(source, ["copy-post", "ark:-", "ark,scp:post.ark,post.scp"], cwd=folder)
