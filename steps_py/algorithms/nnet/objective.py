"""The loss of a batch: cross-entropy or MMI on the states, and the auxiliary targets."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from steps_py.algorithms.arrays import Integers
from steps_py.algorithms.nnet.contract import Output
from steps_py.algorithms.nnet.mmi import Graph, numerator_graph, occupancies

PADDING = -100
_ACOUSTIC_SCALE, _BOOST = 0.12, 0.25  # for each input frame
_TOLERANCE_FRAMES = 6
_LOWEST_SCORE = -30.0


@dataclass(frozen=True)
class Batch:
    features: Tensor  # (utterances, frames, inputs)
    lengths: Tensor
    kept: Tensor | None  # like `features`, zero where they are masked
    pdfs: Tensor  # (utterances, outputs), PADDING after the end
    segments: list[Integers]  # timed in outputs
    auxiliary: dict[str, Tensor]  # classes shaped like `pdfs`, or values with one more axis


@dataclass(frozen=True)
class Objective:
    log_priors: Tensor
    subsampling: int
    denominator: Graph | None  # none for cross-entropy alone
    ce_weight: float
    auxiliary_weight: float

    def __call__(
        self, output: Output, predictions: dict[str, Tensor], batch: Batch, with_mmi: bool
    ) -> tuple[Tensor, Tensor]:
        """The loss to minimise; and the cross-entropy, correct outputs and all outputs. All are sums over the batch."""
        pdfs = batch.pdfs.to(output.logits.device)
        valid, logits = pdfs != PADDING, output.logits
        if logits.ndim > 3:  # experts, each with the same targets
            logits = logits.permute(2, 0, 1, 3)
        log_posteriors, targets = logits.log_softmax(-1, torch.float32), pdfs.expand(logits.shape[:-1])
        experts = targets.numel() // pdfs.numel()
        loss = reported = (
            functional.nll_loss(log_posteriors.flatten(0, -2), targets.flatten(), reduction="sum") / experts
        )
        if self.denominator and with_mmi:
            loss = self.ce_weight * loss + self._mmi(log_posteriors, batch, self.denominator)
        if predictions:
            parts = [_auxiliary_loss(p[valid], batch.auxiliary[n].to(p.device)[valid]) for n, p in predictions.items()]
            loss = (1 - self.auxiliary_weight) * loss + self.auxiliary_weight * torch.stack(parts).mean()
        if output.loss is not None:
            loss = loss + output.loss * valid.sum()
        correct = (log_posteriors.detach().max(-1).indices == targets).sum() / experts
        return loss, torch.stack([reported.detach(), correct, valid.sum()])

    def _mmi(self, log_posteriors: Tensor, batch: Batch, denominator: Graph) -> Tensor:
        """A stand-in with the gradient of boosted MMI."""
        scale = _ACOUSTIC_SCALE * self.subsampling
        scores = (log_posteriors.detach() - self.log_priors).mul_(scale)
        likelihoods = scores.sub_(scores.amax(2, keepdim=True)).clamp_(min=_LOWEST_SCORE).exp_().cpu().numpy()
        wanted, given = np.zeros_like(likelihoods), np.zeros_like(likelihoods)
        for row, frames in enumerate((batch.pdfs != PADDING).sum(1).tolist()):
            numerator = numerator_graph(batch.segments[row], frames, -(-_TOLERANCE_FRAMES // self.subsampling))
            if np.isfinite(occupancies(numerator, likelihoods[row, :frames], wanted[row])):
                boosted = likelihoods[row, :frames] * np.exp(-_BOOST * self.subsampling * wanted[row, :frames])
                occupancies(denominator, boosted, given[row])
        return (log_posteriors * torch.from_numpy(given - wanted).to(log_posteriors.device)).sum()


def _auxiliary_loss(predicted: Tensor, target: Tensor) -> Tensor:
    if target.is_floating_point():
        return functional.mse_loss(predicted.float(), target, reduction="sum") / target.shape[1]
    return functional.cross_entropy(predicted.float(), target, reduction="sum")
