"""The task that trains a network, alone or as one of several processes."""

import copy
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed, nn

from steps_py.algorithms.arrays import seeded
from steps_py.algorithms.devices import has_fast_bfloat16, open_device
from steps_py.algorithms.nnet.mmi import denominator_graph
from steps_py.algorithms.nnet.networks import NETWORKS
from steps_py.algorithms.nnet.objective import Batch, Objective
from steps_py.errors import UserError
from steps_py.files import write_delimited, write_json
from steps_py.kaldi.network_files import DESCRIPTION, WEIGHTS
from steps_py.steps.nnet.batches import Batches
from steps_py.steps.nnet.plan import EPOCH_MARK, Plan
from steps_py.steps.nnet.stored_model import build_model, load_weights, save_weights

CURVE = "learning_curve.tsv"
_WARM_UP_SHARE, _AVERAGED_SHARE, _STEPS_BETWEEN_AVERAGES = 0.05, 0.04, 4
_MOST_EVALUATIONS = 25


@dataclass
class Progress:
    epoch: int = 0  # how many are over
    position: int = 0  # within the next one
    step: int = 0
    seconds: float = 0.0
    totals: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])  # of process 0 since the last evaluation
    best_accuracy: float = -1.0
    best_epoch: int = 0
    curve: list[dict[str, float]] = field(default_factory=list)


def train_until(folder: Path, plan: Plan, rank: int, epoch: int) -> None:
    """Carry on from the checkpoint, and leave the best model so far in the plan's result folder."""
    if (plan.result_folder(epoch) / DESCRIPTION).exists():
        return  # this process alone was interrupted after the end, and would wait for the others in vain
    device = open_device(plan.device, rank)
    trainer = Trainer(plan, rank, device)
    with _process_group(plan, rank, device):
        trainer.run(epoch)


@contextmanager
def _process_group(plan: Plan, rank: int, device: torch.device) -> Iterator[None]:
    if plan.processes == 1:
        yield
        return
    if plan.on_one_host and Path("/sys/class/net/lo").exists():
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    store = distributed.FileStore(str(plan.meeting_file), plan.processes)  # type: ignore[attr-defined]
    backend = "nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, store=store, rank=rank, world_size=plan.processes)
    try:
        yield
        distributed.barrier()
    finally:
        distributed.destroy_process_group()


class Trainer:
    """What is judged and kept is a running average of the weights, which is good well before the rate has fallen."""

    def __init__(self, plan: Plan, rank: int, device: torch.device) -> None:
        self.plan, self.rank, self.device, self.schedule = plan, rank, device, plan.schedule
        self.batches, description = Batches(plan, rank), plan.description
        torch.manual_seed(self.schedule.seed)
        self.model = build_model(description).to(device)
        if self.schedule.init:
            load_weights(self.model, self.schedule.init)
        else:
            self._set_statistics()
        self.averaged, self.best = copy.deepcopy(self.model).eval(), copy.deepcopy(self.model).cpu()
        groups: list[dict[str, Any]] = [
            {"params": [p for p in self.model.parameters() if (p.ndim > 1) == decays], "weight_decay": decay}
            for decays, decay in ((True, self.schedule.weight_decay), (False, 0.0))
        ]
        self.optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
        denominator = None
        if self.schedule.objective == "mmi":
            denominator = denominator_graph(
                self.batches.store.successions, description.outputs, self.schedule.lm_weight
            )
        weights = self.schedule.ce_weight, self.schedule.auxiliary_weight
        self.objective = Objective(self.model.log_priors, description.subsampling, denominator, *weights)
        precision = self.schedule.precision
        self.halved = precision == "bfloat16" or (precision == "auto" and has_fast_bfloat16(device))
        self.progress, self.checkpoint = Progress(), plan.shared / "checkpoint"
        self._saved_at = self._counted_at = time.monotonic()
        if self.checkpoint.exists():
            self._restore()

    def _set_statistics(self) -> None:
        moments, description = self.plan.moments, self.plan.description
        frames = sum(part.frames for part in moments)
        mean = np.sum([part.totals for part in moments], axis=0) / frames
        variance = np.sum([part.squares for part in moments], axis=0) / frames - mean**2
        self.model.mean.copy_(torch.from_numpy(mean))
        self.model.deviation.copy_(torch.from_numpy(np.sqrt(np.maximum(variance, 1e-8))))
        log_priors = self.batches.store.log_priors(description.outputs, description.subsampling)
        self.model.log_priors.copy_(torch.from_numpy(log_priors))

    def run(self, last_epoch: int) -> None:
        progress, epochs = self.progress, self.schedule.epochs
        network: nn.Module = self.model.train()
        if self.plan.processes > 1:
            foreign = self.plan.description.network not in NETWORKS
            network = nn.parallel.DistributedDataParallel(
                network, find_unused_parameters=foreign, broadcast_buffers=foreign, gradient_as_bucket_view=True
            )
        while progress.epoch < last_epoch and not self._out_of_patience():
            groups = self.batches.epoch(progress.epoch)
            while progress.position < len(groups):
                batch = self.batches.training_batch(groups[progress.position], progress.step)
                self._update(network, batch, (progress.epoch + (progress.position + 0.5) / len(groups)) / epochs)
                progress.position, progress.step = progress.position + 1, progress.step + 1
                if not progress.step % _STEPS_BETWEEN_AVERAGES:
                    self._average(min(progress.step / 4, _AVERAGED_SHARE * epochs * len(groups)))
                if time.monotonic() - self._saved_at >= self.schedule.checkpoint_seconds:
                    self._save()
            progress.epoch, progress.position = progress.epoch + 1, 0
            if progress.epoch == last_epoch or not progress.epoch % -(-epochs // _MOST_EVALUATIONS):
                self._evaluate()
            print(EPOCH_MARK if not self.rank else "epoch", progress.epoch, flush=True)
        if last_epoch < epochs and not self._out_of_patience():
            progress.best_accuracy = -1.0  # new alignments follow, against which the old figures do not count
        self._save()
        if not self.rank:
            folder = self.plan.result_folder(last_epoch)
            save_weights(self.best, folder / WEIGHTS)
            write_delimited(folder / CURVE, progress.curve)
            write_json(folder / DESCRIPTION, self.plan.description)

    def _out_of_patience(self) -> bool:
        judged = self.progress.curve[-1]["epoch"] if self.progress.curve else 0
        return judged - self.progress.best_epoch > max(2, self.schedule.patience * self.schedule.epochs)

    def _loss(self, network: nn.Module, batch: Batch, with_mmi: bool = False) -> tuple[Tensor, Tensor]:
        features, lengths, kept = (
            x if x is None else x.to(self.device) for x in (batch.features, batch.lengths, batch.kept)
        )
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.halved):
            output, predictions = network(features, lengths, kept, self.schedule.bptt)
        return self.objective(output, predictions, batch, with_mmi)

    def _update(self, network: nn.Module, batch: Batch, share_done: float) -> None:
        schedule, progress = self.schedule, self.progress
        torch.manual_seed(int(seeded("dropout", schedule.seed, self.rank, progress.step).integers(1 << 62)))
        for group in self.optimiser.param_groups:
            group["lr"] = schedule.learning_rate * min(share_done / _WARM_UP_SHARE, 1, (1 - share_done) / 0.7)
        self.optimiser.zero_grad()
        loss, totals = self._loss(network, batch, share_done >= schedule.mmi_from)
        outputs = schedule.batch_frames / self.plan.processes / self.plan.description.subsampling
        (loss / outputs).backward()  # type: ignore[no-untyped-call]
        if not nn.utils.clip_grad_norm_(self.model.parameters(), 2.0, foreach=True).isfinite():
            raise UserError(f"training diverged in epoch {progress.epoch + 1}. Lower --learning-rate.")
        self.optimiser.step()
        progress.totals = [old + new for old, new in zip(progress.totals, totals.tolist(), strict=True)]

    @torch.no_grad()
    def _average(self, steps_remembered: float) -> None:
        share = min(1, _STEPS_BETWEEN_AVERAGES / steps_remembered)
        for average, current in zip(self.averaged.parameters(), self.model.parameters(), strict=True):
            average.lerp_(current, share)
        for average_buffer, buffer in zip(self.averaged.buffers(), self.model.buffers(), strict=True):
            average_buffer.copy_(buffer)

    @torch.no_grad()
    def _evaluate(self) -> None:
        progress, totals = self.progress, torch.zeros(3, device=self.device)
        if progress.step < _STEPS_BETWEEN_AVERAGES:
            self._average(1)
        for batch in self.batches.held_out_batches():
            totals += self._loss(self.averaged, batch)[1]
        if self.plan.processes > 1:
            distributed.all_reduce(totals)
        row = {"epoch": progress.epoch, "seconds": round(self._count_time(), 1)}
        for name, (loss, correct, outputs) in (("train", progress.totals), ("held_out", totals.tolist())):
            row |= {f"{name}_loss": round(loss / outputs, 5), f"{name}_accuracy": round(correct / outputs, 4)}
        print(row)
        progress.curve.append(row)
        progress.totals = [0.0, 0.0, 0.0]
        # The loss rises as the network gets surer of itself, even while it makes fewer errors.
        # MMI gives up frames for words, so its models are not measured against those from before it.
        is_sequential = self.objective.denominator and progress.epoch > self.schedule.mmi_from * self.schedule.epochs
        if is_sequential or row["held_out_accuracy"] >= progress.best_accuracy:
            progress.best_accuracy, progress.best_epoch = row["held_out_accuracy"], progress.epoch
            self.best.load_state_dict(self.averaged.state_dict())

    def _count_time(self) -> float:
        before, self._counted_at = self._counted_at, time.monotonic()
        self.progress.seconds += self._counted_at - before
        return self.progress.seconds

    def _parts(self) -> dict[str, nn.Module | torch.optim.Optimizer]:
        return {"model": self.model, "averaged": self.averaged, "best": self.best, "optimiser": self.optimiser}

    def _save(self) -> None:
        self._count_time()
        if not self.rank:
            state = {name: part.state_dict() for name, part in self._parts().items()}
            draft = self.checkpoint.with_suffix(".draft")
            torch.save(state | {"progress": asdict(self.progress)}, draft)
            draft.replace(self.checkpoint)
        self._saved_at = time.monotonic()

    def _restore(self) -> None:
        state = torch.load(self.checkpoint, map_location="cpu", weights_only=True)
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.progress = Progress(**state["progress"])
        print(f"resuming at step {self.progress.step}\n" + f"{EPOCH_MARK}\n" * self.progress.epoch * (not self.rank))
