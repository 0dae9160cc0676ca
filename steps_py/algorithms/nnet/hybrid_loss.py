"""The loss of a hybrid: cross-entropy or MMI on the HMM states, and the auxiliary targets."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from steps_py.algorithms.arrays import Integers
from steps_py.algorithms.nnet.contract import Output
from steps_py.algorithms.nnet.mmi import PdfGraph, numerator_graph, occupancies
from steps_py.algorithms.nnet.training import BatchLoss
from steps_py.rounding import divide_up

PADDING = -100  # the target that torch's losses ignore
# Both are for each input frame, so that they mean the same at any subsampling.
_ACOUSTIC_SCALE = 0.12
_BOOST = 0.25
_TOLERANCE_FRAMES = 6
_LOWEST_SCORE = -30.0


@dataclass(frozen=True)
class HybridBatch:
    features: Tensor  # (utterances, frames, inputs)
    lengths: Tensor
    kept: Tensor | None  # like `features`, zero where they are masked
    chunk: int  # outputs after which the gradient of a recurrent state is cut; 0 for never
    pdfs: Tensor  # (utterances, outputs), PADDING after the end
    segments: list[Integers]  # timed in outputs
    auxiliary: dict[str, Tensor]  # classes shaped like `pdfs`, or values with one more axis

    @property
    def inputs(self) -> tuple[Tensor, Tensor, Tensor | None, int]:
        return self.features, self.lengths, self.kept, self.chunk


@dataclass(frozen=True)
class Mmi:
    """Boosted lattice-free MMI, which joins the cross-entropy once `start_share` of the training is done."""

    denominator: PdfGraph
    log_priors: Tensor
    subsampling: int
    start_share: float
    ce_weight: float

    def surrogate(self, log_posteriors: Tensor, batch: HybridBatch) -> Tensor:
        """A value with the gradient of MMI: each pdf's occupancy in the denominator less that in the numerator."""
        likelihoods = self._scaled_likelihoods(log_posteriors.detach()).cpu().numpy()
        in_numerator = np.zeros_like(likelihoods)
        in_denominator = np.zeros_like(likelihoods)
        tolerance = divide_up(_TOLERANCE_FRAMES, self.subsampling)
        lengths = (batch.pdfs != PADDING).sum(1).tolist()
        for row, frames in enumerate(lengths):
            numerator = numerator_graph(batch.segments[row], frames, tolerance)
            log_total = occupancies(numerator, likelihoods[row, :frames], in_numerator[row])
            if np.isfinite(log_total):
                # Boosting handicaps the right states, so that they have to win by a margin.
                handicaps = np.exp(-_BOOST * self.subsampling * in_numerator[row, :frames])
                occupancies(self.denominator, likelihoods[row, :frames] * handicaps, in_denominator[row])
        gradient = torch.from_numpy(in_denominator - in_numerator).to(log_posteriors.device)
        return (log_posteriors * gradient).sum()

    def _scaled_likelihoods(self, log_posteriors: Tensor) -> Tensor:
        """(posterior / prior) ** scale, relative to each frame's best, which changes no occupancy."""
        scores = log_posteriors - self.log_priors
        scores *= _ACOUSTIC_SCALE * self.subsampling
        scores -= scores.amax(2, keepdim=True)
        return scores.clamp_(min=_LOWEST_SCORE).exp_()


@dataclass(frozen=True)
class HybridLoss:
    usual_outputs: float  # in a batch; dividing by a constant gives every frame the same weight, whatever its batch
    auxiliary_weight: float
    mmi: Mmi | None
    epochs: int

    def __call__(
        self, outputs: tuple[Output, dict[str, Tensor]], batch: HybridBatch, share_done: float | None
    ) -> BatchLoss:
        output, predictions = outputs
        pdfs = batch.pdfs.to(output.logits.device)
        valid = pdfs != PADDING
        logits = output.logits
        experts = 1
        if logits.ndim > 3:  # several experts, which all have the same targets
            logits = logits.permute(2, 0, 1, 3)
            experts = len(logits)
        targets = pdfs.expand(logits.shape[:-1])
        log_posteriors = logits.log_softmax(-1, torch.float32)
        cross_entropy = functional.nll_loss(log_posteriors.flatten(0, -2), targets.flatten(), reduction="sum") / experts

        loss = cross_entropy
        if self.mmi and share_done is not None and share_done >= self.mmi.start_share:
            loss = self.mmi.ce_weight * loss + self.mmi.surrogate(log_posteriors, batch)
        if predictions:
            auxiliary = _auxiliary_loss(predictions, batch.auxiliary, valid)
            loss = (1 - self.auxiliary_weight) * loss + self.auxiliary_weight * auxiliary
        if output.loss is not None:
            loss = loss + output.loss * valid.sum()

        correct = (log_posteriors.detach().max(-1).indices == targets).sum() / experts
        sums = {"loss": cross_entropy.item(), "accuracy": correct.item()}
        return BatchLoss(loss / self.usual_outputs, sums, valid.sum().item())

    def merit(self, means: Mapping[str, float], epoch: int) -> float:
        # MMI gives up frame accuracy for words, so from its start the latest model is always the best.
        if self.mmi and epoch > self.mmi.start_share * self.epochs:
            return math.inf
        # The cross-entropy is no guide: it rises as a network gets surer of itself, even while errors become fewer.
        return round(means["accuracy"], 4)


def _auxiliary_loss(predictions: dict[str, Tensor], targets: dict[str, Tensor], valid: Tensor) -> Tensor:
    """The mean over the targets of the squared error, for values, or of the cross-entropy, for classes."""
    losses = []
    for name, prediction in predictions.items():
        predicted = prediction[valid].float()
        target = targets[name].to(prediction.device)[valid]
        if target.is_floating_point():
            losses.append(functional.mse_loss(predicted, target, reduction="sum") / target.shape[1])
        else:
            losses.append(functional.cross_entropy(predicted, target, reduction="sum"))
    return torch.stack(losses).mean()
