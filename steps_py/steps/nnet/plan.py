"""All that the processes which train one hybrid need to know, as plain data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from steps_py.kaldi.network_files import NetworkDescription
from steps_py.steps.frontend.noise_source import Noise
from steps_py.steps.nnet.example_files import FeatureSums, ShardFiles
from steps_py.steps.nnet.options import HybridAugmentation, HybridOptions


@dataclass(frozen=True)
class HybridPlan:
    description: NetworkDescription
    options: HybridOptions
    augmentation: HybridAugmentation
    fbank: dict[str, Any] | None  # how features come from audio, if they do
    noises: list[Noise]
    rooms: list[Path]
    feature_sums: list[FeatureSums]
    shards: list[ShardFiles]
    shared: Path  # the folder of the files below
    device: str
    processes: int
    on_one_host: bool

    @property
    def frames_per_process(self) -> float:
        """In each step."""
        return self.options.batch_frames / self.processes

    def result_folder(self, epoch: int) -> Path:
        """Where the model lies once training has reached this epoch, or stopped before it."""
        return self.shared / f"epoch{epoch}"

    @property
    def labels_file(self) -> Path:
        """The labels grow with the corpus, so they are not among each task's arguments."""
        return self.shared / "labels.json"

    @property
    def checkpoint(self) -> Path:
        return self.shared / "checkpoint.pt"

    @property
    def meeting_file(self) -> Path:
        return self.shared / "meeting"
