"""A data directory with features and transcripts, and the lang directory that spells them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from steps_py.files import digest
from steps_py.jobs.step import Step
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import ModelDir
from steps_py.kaldi.shards import Shard, split_by_speaker, write_shards
from steps_py.kaldi.stored_features import features_digest
from steps_py.kaldi.tables import Table


class Transcribed:
    def __init__(self, data_dir: Path, lang_dir: Path) -> None:
        self.data = DataDir(data_dir)
        self.lang = Lang(lang_dir)

    def digests(self) -> dict[str, str]:
        text = sorted((key, line.split()) for key, line in self.data.need("text").items())
        return {"features": features_digest(self.data), "text": digest(text), "lang": self.lang.digest()}

    @cached_property
    def word_numbers(self) -> Table:
        return self.lang.encode(self.data["text"], self.data.path / "text")

    def check(self, model: ModelDir | None = None) -> None:
        """Raise what is wrong with the transcripts or the features, while the step's old output is still there."""
        _ = self.word_numbers
        self.data.read_chain()
        if model:
            model.check_features(self.data)

    def shards(self, step: Step, nj: int) -> list[Shard]:
        return self.shards_of(split_by_speaker(self.data, nj), step.work / "shards")

    def shards_of(self, parts: Sequence[Sequence[str]], folder: Path) -> list[Shard]:
        return write_shards(self.data, parts, folder, self.word_numbers)
