"""Sparse non-negative weights that minimise KL(observed || weights @ atoms) + penalties . weights.

Few atoms matter to any one window, so each window keeps a small set of them. A round scores all atoms against what is
still unexplained, swaps the best for the weakest of the set, and runs multiplicative updates with momentum on the set.
Scoring uses a low-rank copy of the dictionary; the updates use the atoms themselves.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from steps_py.algorithms.exemplars.dictionary import Dictionary

_ACTIVE, _NEW_EACH_ROUND = 64, 24
_UPDATES_EACH_ROUND, _MOMENTUM = 8, 0.8
_ATOM_UPDATES_EACH_ROUND = 5
# On a CPU, the gathered atoms of the windows that are updated together should stay in the cache.
_VALUES_AT_ONCE = {"cpu": 2_000_000}
_TINY = 1e-12


@dataclass
class Solution:
    chosen: Tensor  # (windows, active): atoms of the dictionary
    weights: Tensor  # (windows, active)
    own_atoms: Tensor  # (own, size): the utterance's own atoms, which all windows use
    own_weights: Tensor  # (windows, own)


def solve(
    observed: Tensor,
    dictionary: Dictionary,
    penalties: Tensor,
    own_atoms: Tensor,
    own_penalties: Tensor,
    adaptive: int,
    rounds: int,
) -> Solution:
    """`observed` is positive and shaped (windows, size). The last `adaptive` of the own atoms are learned as well."""
    costs, level = dictionary.sums + penalties, observed.norm(dim=1, keepdim=True)
    scoring, scores_at_rest = (dictionary.projected / costs[:, None]).T, dictionary.sums / costs
    nothing, own = observed[:, :0], max(len(own_atoms), 1)
    solution = Solution(nothing.long(), nothing, own_atoms.clone(), (0.2 / own * level).repeat(1, len(own_atoms)))
    typical = dictionary.inputs[:: -(-len(costs) // 300)].mean(0) + _TINY
    approximation = typical * observed.sum(1, keepdim=True) / typical.sum()
    new = max(1, min(_NEW_EACH_ROUND, len(costs) // 3))
    for number in range(rounds):
        scores = torch.addmm(scores_at_rest, (observed / approximation - 1) @ dictionary.basis, scoring)
        _swap_in(solution, scores, new, (0.3 if number else 1.0) / new * level)
        solution.own_weights = torch.maximum(solution.own_weights, 0.02 / own * level)
        is_last = number == rounds - 1
        updates = _UPDATES_EACH_ROUND * (2 if is_last else 1)
        explained = _update_weights(solution, observed, dictionary.inputs, costs, own_penalties, updates)
        if adaptive and number and not is_last:
            _update_adaptive_atoms(solution, observed, explained, own_penalties, adaptive)
        approximation = torch.addmm(explained, solution.own_weights, solution.own_atoms)
    return solution


def _swap_in(solution: Solution, scores: Tensor, new: int, first_weight: Tensor) -> None:
    scores.scatter_(1, solution.chosen, -torch.inf)
    if solution.chosen.shape[1] > (room := min(_ACTIVE, 3 * new) - new):
        solution.weights, strongest = solution.weights.topk(room, sorted=False)
        solution.chosen = solution.chosen.gather(1, strongest)
    solution.chosen = torch.cat([solution.chosen, scores.topk(new, sorted=False).indices], 1)
    solution.weights = torch.cat([solution.weights, first_weight.expand(-1, new)], 1)


def _update_weights(
    solution: Solution, observed: Tensor, atoms: Tensor, costs: Tensor, own_penalties: Tensor, updates: int
) -> Tensor:
    """Returns what the dictionary's atoms explain."""
    (count, size), active, own = observed.shape, solution.chosen.shape[1], solution.own_atoms
    at_once = max(1, _VALUES_AT_ONCE.get(observed.device.type, 1 << 28) // (active * size))
    all_weights = torch.cat([solution.weights, solution.own_weights], 1)
    all_costs = torch.cat([costs[solution.chosen], (own.sum(1) + own_penalties).expand(count, -1)], 1)
    explained = torch.empty_like(observed)
    for first in range(0, count, at_once):
        part = slice(first, first + at_once)
        gathered = atoms.index_select(0, solution.chosen[part].flatten()).view(-1, active, size)
        target, cost, weights = observed[part], all_costs[part], all_weights[part]
        ahead = weights
        for update in range(updates):
            approximation = torch.addmm((ahead[:, None, :active] @ gathered)[:, 0], ahead[:, active:], own)
            ratio = target / approximation.add_(_TINY)
            pull = torch.cat([(ratio[:, None] @ gathered.mT)[:, 0], ratio @ own.T], 1)
            before, weights = weights, pull.div_(cost).mul_(ahead).clamp_(min=_TINY)
            ahead = (weights / before).clamp_(max=100).pow_(_MOMENTUM).mul_(weights) if update else weights
        all_weights[part], explained[part] = weights, (weights[:, None, :active] @ gathered)[:, 0]
    solution.weights, solution.own_weights = all_weights[:, :active], all_weights[:, active:]
    return explained.add_(_TINY)


def _update_adaptive_atoms(solution: Solution, observed: Tensor, fixed: Tensor, penalties: Tensor, count: int) -> None:
    atoms, weights = solution.own_atoms, solution.own_weights
    for _ in range(_ATOM_UPDATES_EACH_ROUND):
        learned = refit_atoms(atoms[-count:], weights[:, -count:], observed / torch.addmm(fixed, weights, atoms))
        lengths = learned.norm(dim=1)
        atoms[-count:] = learned / lengths[:, None]
        weights[:, -count:] *= lengths
        weights *= (observed / torch.addmm(fixed, weights, atoms)) @ atoms.T / (atoms.sum(1) + penalties)
        weights.clamp_(min=_TINY)


def refit_atoms(atoms: Tensor, weights: Tensor, ratio: Tensor) -> Tensor:
    """One multiplicative update of atoms, `ratio` being the observation over its approximation."""
    return (atoms * ((weights / weights.sum(0)).T @ ratio)).clamp_(min=1e-9)
