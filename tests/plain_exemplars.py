"""The reference solver: multiplicative updates of every weight, as the papers state them."""

import torch

from steps_py.algorithms.exemplars.solver import Solution


def plain_solver(iterations=350, dtype=torch.float32):
    """`dtype` is that of the two large products."""

    def solve(observed, dictionary, penalties, own_atoms, own_penalties, adaptive, rounds):
        fixed, own = dictionary.inputs.to(dtype), own_atoms.clone()
        transposed = fixed.T.contiguous()
        weights, own_weights = (observed.to(dtype) @ transposed).float(), observed @ own.T
        for _ in range(iterations):
            ratio = observed / ((weights.to(dtype) @ fixed).float() + own_weights @ own + 1e-30)
            weights.mul_(ratio.to(dtype) @ transposed).div_(dictionary.sums + penalties).clamp_(min=1e-20)
            own_weights.mul_(ratio @ own.T).div_(own.sum(1) + own_penalties).clamp_(min=1e-20)
            if adaptive:
                learned = own_weights[:, -adaptive:]
                atoms = own[-adaptive:] * (learned.T @ ratio) / learned.sum(0)[:, None]
                own[-adaptive:] = atoms / atoms.norm(dim=1, keepdim=True)
                learned *= atoms.norm(dim=1)
        return Solution(torch.arange(len(fixed)).expand(len(observed), -1), weights, own, own_weights)

    return solve
