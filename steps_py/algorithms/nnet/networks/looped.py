"""A linear layer inside a time loop whose weight gradient is one large product rather than one for each frame."""

from typing import Any

import torch
from torch import Tensor


class LoopedProduct:
    """`product(x)` gives `base[t] + x @ weight.T` on its t-th call. `base` is shaped (frames, utterances, outputs).

    The gradient of each result is also that of `base[t]`, so all of them arrive there together.
    """

    def __init__(self, base: Tensor, weight: Tensor) -> None:
        self._inputs: list[Tensor] = []
        self._transposed = weight.detach().to(base.dtype).T
        self._bases = _WeightGradient.apply(base, weight, self._inputs).unbind()  # type: ignore[no-untyped-call]

    def __call__(self, x: Tensor) -> Tensor:
        frame = len(self._inputs)
        self._inputs.append(x.detach())
        return torch.addmm(self._bases[frame], x, self._transposed)


class _WeightGradient(torch.autograd.Function):
    """Passes `base` through. The list of inputs is empty then, and full by the time of the backward pass."""

    @staticmethod
    def forward(ctx: Any, base: Tensor, weight: Tensor, inputs: list[Tensor]) -> Tensor:
        ctx.inputs = inputs
        return base.view_as(base)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        [gradient] = gradients
        inputs = torch.cat(ctx.inputs).to(gradient.dtype)
        weight_gradient = gradient.flatten(0, 1).T @ inputs
        return gradient, weight_gradient, None
