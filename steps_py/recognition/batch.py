"""Utterances that are recognised together, and what has been computed for them so far."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from steps_py.algorithms.arrays import Floats
from steps_py.kaldi.archives import Matrices
from steps_py.kaldi.datadir import format_spk2utt, group_by_speaker
from steps_py.kaldi.tables import Table, write_table

T = TypeVar("T")


@dataclass(frozen=True)
class Features:
    frames: Matrices  # by utterance, shaped (frames, dimension)
    # The scp file of the speakers' stored CMVN statistics. Without one, they are those of these frames.
    statistics: Path | None = None


@dataclass(frozen=True)
class Clip:
    """One channel of an utterance, after the front ends."""

    name: str  # seeds the dither
    rate: int
    read: Callable[[], Floats]


class Batch:
    """Utterances must sort as their speakers do, since Kaldi's programs read them in that order.

    Features come either from `clips`, by the name of the way that the audio took, or from `stored` ones.
    `labels` are tables by utterance, such as utt2noise, for the stages that ask for them.
    """

    def __init__(
        self,
        speakers: Table,
        clips: Mapping[str, Mapping[str, Clip]] | None = None,
        stored: Mapping[str, Features] | None = None,
        labels: Mapping[str, Table] | None = None,
    ) -> None:
        self.speakers = speakers
        self.clips = clips or {}
        self.stored = stored or {}
        self.labels = {"utt2spk": speakers, **(labels or {})}
        self._results: dict[object, Any] = {}
        self._scratch: tempfile.TemporaryDirectory[str] | None = None

    def once(self, name: object, compute: Callable[[], T]) -> T:
        """Chains that begin alike share the work."""
        if name not in self._results:
            self._results[name] = compute()
        result: T = self._results[name]
        return result

    def by_speaker(self, frames: Matrices) -> dict[str, list[str]]:
        keys = sorted(frames)
        return group_by_speaker(keys, (self.speakers[key] for key in keys))

    def new_folder(self) -> Path:
        """For Kaldi's programs that need files. It goes with the batch."""
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="steps-py.")
        return Path(tempfile.mkdtemp(dir=self._scratch.name))

    def folder_with_speakers(self, frames: Matrices) -> Path:
        """A new folder with utt2spk and spk2utt of these utterances."""
        folder = self.new_folder()
        write_table(folder / "utt2spk", {key: self.speakers[key] for key in frames})
        (folder / "spk2utt").write_text(format_spk2utt(self.by_speaker(frames)), encoding="utf-8")
        return folder

    def __enter__(self) -> "Batch":
        return self

    def __exit__(self, *details: object) -> None:
        self._results.clear()
        if self._scratch:
            self._scratch.cleanup()
