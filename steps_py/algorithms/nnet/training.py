"""What the training loop expects of its two other parts, the batches and the loss."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from torch import Tensor


class ModelBatch(Protocol):
    """Whatever else a batch holds, such as targets, is for the loss alone."""

    @property
    def inputs(self) -> tuple[Any, ...]:
        """The model's arguments. The loop moves the tensors among them to the device."""


Group = TypeVar("Group")
MadeBatch = TypeVar("MadeBatch", bound=ModelBatch, covariant=True)
TakenBatch = TypeVar("TakenBatch", bound=ModelBatch, contravariant=True)


class BatchSource(Protocol[Group, MadeBatch]):
    """One process's share of the data. Equal arguments must give equal results, or training could not resume."""

    def groups(self, epoch: int) -> Sequence[Group]:
        """For each step of the epoch, a note of which examples it takes. All processes must get equally many."""

    def training_batch(self, group: Group, step: int) -> MadeBatch:
        """Read and augment the examples. `step` counts from the start of the training."""

    def held_out_batches(self) -> Iterable[MadeBatch]:
        """The batches by which a model is judged."""


@dataclass(frozen=True)
class BatchLoss:
    value: Tensor  # what is minimised
    sums: dict[str, float]  # figures for the learning curve, summed over the batch
    count: float  # how many terms each sum has


class Loss(Protocol[TakenBatch]):
    def __call__(self, outputs: Any, batch: TakenBatch, share_done: float | None) -> BatchLoss:
        """`share_done` goes from 0 to 1 over the training, and is None for held-out batches."""

    def merit(self, means: Mapping[str, float], epoch: int) -> float:
        """How good a model with these held-out figures is. The loop keeps the last one of the highest merit."""
