"""The training loop: updates, a running average of the weights, evaluation, early stopping and checkpoints.

It knows nothing of what the model is for. That lies in the batches and the loss (see algorithms/nnet/training.py).
"""

import copy
import math
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from steps_py.algorithms.arrays import seeded
from steps_py.algorithms.devices import has_fast_bfloat16
from steps_py.algorithms.nnet.training import BatchLoss, BatchSource, Loss, ModelBatch
from steps_py.errors import UserError
from steps_py.rounding import divide_up
from steps_py.steps.training.options import EPOCH_MARK, LoopOptions
from steps_py.steps.training.processes import TrainingProcess
from steps_py.steps.training.progress import FigureTotals, TrainingProgress

AnyBatch = TypeVar("AnyBatch", bound=ModelBatch)

# Shares of the whole training: the rate rises in the first and falls in the second, and the average spans the third.
_WARM_UP_SHARE = 0.05
_DECAY_SHARE = 0.7
_AVERAGED_SHARE = 0.04
_STEPS_BETWEEN_AVERAGES = 4
_LARGEST_GRADIENT_NORM = 2.0
_MOST_EVALUATIONS = 25
_LEAST_PATIENCE = 2  # epochs


class TrainingLoop(Generic[AnyBatch]):
    """What is judged and kept is a running average of the weights, which is good well before the rate has fallen.

    The results are `best`, a copy of the model on the CPU, and `progress.curve`.
    """

    def __init__(
        self,
        model: nn.Module,
        batches: BatchSource[Any, AnyBatch],
        loss: Loss[AnyBatch],
        options: LoopOptions,
        process: TrainingProcess,
        checkpoint: Path,
    ) -> None:
        """The model must be on the process's device. If the checkpoint exists, training resumes from it."""
        self.model = model
        self.batches = batches
        self.loss = loss
        self.options = options
        self.process = process
        self.checkpoint = checkpoint
        self.averaged = copy.deepcopy(model).eval()
        self.best = copy.deepcopy(model).cpu()
        self.optimiser = _optimiser(model, options.weight_decay)
        self.progress = TrainingProgress()
        self._in_bfloat16 = options.precision == "bfloat16"
        if options.precision == "auto":
            self._in_bfloat16 = has_fast_bfloat16(process.device)
        self._saved_at = time.monotonic()
        self._timed_at = time.monotonic()
        if checkpoint.exists():
            self._restore()

    def run(self, last_epoch: int, is_static: bool = False) -> None:
        """Train until this epoch is over, or patience runs out.

        A model `is_static` if it uses every parameter at every step and changes no buffer. Several processes then
        have less to tell each other.
        """
        trained = self.model.train()
        if self.process.count > 1:
            trained = nn.parallel.DistributedDataParallel(
                trained,
                find_unused_parameters=not is_static,
                broadcast_buffers=not is_static,
                gradient_as_bucket_view=True,
            )
        epochs_between_evaluations = divide_up(self.options.epochs, _MOST_EVALUATIONS)
        while self.progress.epoch < last_epoch and not self._is_out_of_patience():
            self._finish_epoch(trained)
            if self.progress.epoch == last_epoch or self.progress.epoch % epochs_between_evaluations == 0:
                self._evaluate()
            self._log_epoch(self.progress.epoch)
        if last_epoch < self.options.epochs and not self._is_out_of_patience():
            # A caller pauses in order to change the targets, and the merits so far do not count against the new ones.
            self.progress.best_merit = -math.inf
        self._save()

    def _is_out_of_patience(self) -> bool:
        return self.progress.epochs_without_gain > max(_LEAST_PATIENCE, self.options.patience * self.options.epochs)

    def _finish_epoch(self, trained: nn.Module) -> None:
        progress = self.progress
        groups = self.batches.groups(progress.epoch)
        while progress.position < len(groups):
            batch = self.batches.training_batch(groups[progress.position], progress.step)
            epochs_done = progress.epoch + (progress.position + 0.5) / len(groups)
            self._update(trained, batch, epochs_done / self.options.epochs)
            progress.position += 1
            progress.step += 1
            if progress.step % _STEPS_BETWEEN_AVERAGES == 0:
                # At first the average spans only the last quarter of the steps, so that it forgets the random start.
                span = min(progress.step / 4, _AVERAGED_SHARE * self.options.epochs * len(groups))
                self._average(min(1, _STEPS_BETWEEN_AVERAGES / span))
            if time.monotonic() - self._saved_at >= self.options.checkpoint_seconds:
                self._save()
        progress.epoch += 1
        progress.position = 0

    def _update(self, trained: nn.Module, batch: AnyBatch, share_done: float) -> None:
        # Seeding every step makes dropout the same after a resume.
        rng = seeded("dropout", self.options.seed, self.process.rank, self.progress.step)
        torch.manual_seed(int(rng.integers(2**62)))
        rising = share_done / _WARM_UP_SHARE
        falling = (1 - share_done) / _DECAY_SHARE
        for group in self.optimiser.param_groups:
            group["lr"] = self.options.learning_rate * min(rising, 1, falling)
        self.optimiser.zero_grad()
        loss = self._batch_loss(trained, batch, share_done)
        loss.value.backward()  # type: ignore[no-untyped-call]
        gradient_norm = nn.utils.clip_grad_norm_(self.model.parameters(), _LARGEST_GRADIENT_NORM, foreach=True)
        if not gradient_norm.isfinite():
            raise UserError(f"training diverged in epoch {self.progress.epoch + 1}. Lower --learning-rate.")
        self.optimiser.step()
        self.progress.totals.add(loss.sums, loss.count)

    def _batch_loss(self, model: nn.Module, batch: AnyBatch, share_done: float | None) -> BatchLoss:
        device = self.process.device
        inputs = [value.to(device) if isinstance(value, Tensor) else value for value in batch.inputs]
        with torch.autocast(device.type, torch.bfloat16, enabled=self._in_bfloat16):
            outputs = model(*inputs)
        return self.loss(outputs, batch, share_done)

    @torch.no_grad()
    def _average(self, share: float) -> None:
        """Move the averaged weights this share of the way to the present ones."""
        for average, present in zip(self.averaged.parameters(), self.model.parameters(), strict=True):
            average.lerp_(present, share)
        for copied_buffer, buffer in zip(self.averaged.buffers(), self.model.buffers(), strict=True):
            copied_buffer.copy_(buffer)

    def _evaluate(self) -> None:
        progress = self.progress
        if progress.step < _STEPS_BETWEEN_AVERAGES:  # the average still has the first weights
            self._average(1)
        held_out = self._held_out_means()
        self._count_time()
        row = {"epoch": progress.epoch, "seconds": round(progress.seconds, 1)}
        row |= {f"train_{name}": round(mean, 5) for name, mean in progress.totals.means().items()}
        row |= {f"held_out_{name}": round(mean, 5) for name, mean in held_out.items()}
        print(row)
        progress.curve.append(row)
        progress.totals = FigureTotals()
        merit = self.loss.merit(held_out, progress.epoch)
        if merit >= progress.best_merit:
            progress.best_merit = merit
            progress.best_epoch = progress.epoch
            self.best.load_state_dict(self.averaged.state_dict())

    @torch.no_grad()
    def _held_out_means(self) -> dict[str, float]:
        own = FigureTotals()
        for batch in self.batches.held_out_batches():
            loss = self._batch_loss(self.averaged, batch, None)
            own.add(loss.sums, loss.count)
        together = FigureTotals()
        for totals in self.process.gather(own):
            together.add(totals.sums, totals.count)
        return together.means()

    def _log_epoch(self, epoch: int) -> None:
        print(EPOCH_MARK if self.process.is_first else "epoch", epoch, flush=True)

    def _count_time(self) -> None:
        now = time.monotonic()
        self.progress.seconds += now - self._timed_at
        self._timed_at = now

    def _saved_parts(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        return {"model": self.model, "averaged": self.averaged, "best": self.best, "optimiser": self.optimiser}

    def _save(self) -> None:
        self._count_time()
        if self.process.is_first:
            state = {name: part.state_dict() for name, part in self._saved_parts().items()}
            state["progress"] = asdict(self.progress)
            draft = self.checkpoint.with_suffix(".draft")
            torch.save(state, draft)
            draft.replace(self.checkpoint)
        self._saved_at = time.monotonic()

    def _restore(self) -> None:
        state = torch.load(self.checkpoint, map_location="cpu", weights_only=True)
        for name, part in self._saved_parts().items():
            part.load_state_dict(state[name])
        totals = FigureTotals(**state["progress"].pop("totals"))
        self.progress = TrainingProgress(totals=totals, **state["progress"])
        print(f"resuming at step {self.progress.step}")
        # The log starts afresh, and the progress bar counts the epochs in it.
        for epoch in range(1, self.progress.epoch + 1):
            self._log_epoch(epoch)


def _optimiser(model: nn.Module, weight_decay: float) -> torch.optim.Optimizer:
    """Matrices decay; biases and the gains of normalisation layers do not."""
    matrices = [parameter for parameter in model.parameters() if parameter.ndim > 1]
    vectors = [parameter for parameter in model.parameters() if parameter.ndim <= 1]
    groups: list[dict[str, Any]] = [
        {"params": matrices, "weight_decay": weight_decay},
        {"params": vectors, "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
