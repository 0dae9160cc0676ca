"""All that the processes of one training run need to know, as plain data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from steps_py.kaldi.network_files import NetworkDescription
from steps_py.steps.frontend.noise_source import BROADBAND, Noise
from steps_py.steps.nnet.examples import Moments, ShardFiles
from steps_py.steps.nnet.options import Augmentation, Schedule

LABELS, EPOCH_MARK = "labels.json", "finished epoch"
MICROPHONES = 8


def noise_kinds(noises: list[Noise]) -> int:
    """Augmentation adds no noise, a given one, a generated one or babble."""
    return 1 + len(noises) + len(BROADBAND) + 1


@dataclass(frozen=True)
class Labels:
    """What the data directory says about each utterance."""

    held_out: list[str]
    classes: dict[str, dict[str, int]]  # by auxiliary target
    snrs: dict[str, float]
    speakers: dict[str, str]  # if utterances are spliced


@dataclass(frozen=True)
class Plan:
    description: NetworkDescription
    schedule: Schedule
    augmentation: Augmentation
    fbank: dict[str, Any] | None  # how features come from audio, if they do
    noises: list[Noise]
    rooms: list[Path]
    moments: list[Moments]
    shards: list[ShardFiles]
    shared: Path  # the folder for LABELS, checkpoints and the meeting of the processes
    device: str
    processes: int
    on_one_host: bool

    def result_folder(self, epoch: int) -> Path:
        """Where the model lies once training has reached this epoch, or stopped before it."""
        return self.shared / f"epoch{epoch}"

    @property
    def meeting_file(self) -> Path:
        return self.shared / "meeting"
