"""Sparse non-negative weights that minimise KL(observed || weights @ atoms) + penalties . weights.

Few atoms matter to any one window, so each window keeps a small set of them. A round scores all atoms against what is
still unexplained, swaps the best for the weakest of the set, and runs multiplicative updates with momentum on the set.
Scoring uses a low-rank copy of the dictionary; the updates use the atoms themselves.

With Y the observations, A the atoms and X the weights, the multiplicative update is, element by element,

    X = X * ((Y / (X @ A)) @ A') / cost      where an atom's cost is its sum plus its penalty
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from steps_py.algorithms.exemplars.dictionary import CoupledDictionary
from steps_py.rounding import divide_up

_MOST_ACTIVE = 64
_NEW_EACH_ROUND = 24
_UPDATES_EACH_ROUND = 8
_MOMENTUM = 0.8
_ATOM_UPDATES_EACH_ROUND = 5
# On a CPU, the gathered atoms of the windows that are updated together should stay in the cache.
_VALUES_AT_ONCE_ON_A_CPU = 2_000_000
_VALUES_AT_ONCE_ON_A_GPU = 1 << 28
_TINY = 1e-12


@dataclass
class Solution:
    chosen: Tensor  # (windows, active): atoms of the dictionary
    weights: Tensor  # (windows, active)
    own_atoms: Tensor  # (own, size): the utterance's own atoms, which all windows use
    own_weights: Tensor  # (windows, own)


def solve(
    observed: Tensor,
    dictionary: CoupledDictionary,
    penalties: Tensor,
    own_atoms: Tensor,
    own_penalties: Tensor,
    adaptive: int,
    rounds: int,
) -> Solution:
    """`observed` is positive and shaped (windows, size). The last `adaptive` of the own atoms are learned as well."""
    costs = dictionary.sums + penalties
    levels = observed.norm(dim=1, keepdim=True)  # first weights are shares of these, since atoms have unit length
    own_count = max(len(own_atoms), 1)
    no_weights = observed.new_zeros(len(observed), 0)
    own_weights = (0.2 / own_count * levels).repeat(1, len(own_atoms))
    solution = Solution(no_weights.long(), no_weights, own_atoms.clone(), own_weights)
    approximation = _first_approximation(observed, dictionary)
    new = max(1, min(_NEW_EACH_ROUND, len(costs) // 3))
    # An atom's score is the factor by which an update would raise its weight: (sum + (ratio - 1) . atom) / cost.
    scores_at_rest = dictionary.sums / costs
    scoring = (dictionary.projected / costs[:, None]).T
    for number in range(rounds):
        is_first = number == 0
        is_last = number == rounds - 1
        unexplained = (observed / approximation - 1) @ dictionary.basis
        scores = torch.addmm(scores_at_rest, unexplained, scoring)
        share_of_new = 1.0 if is_first else 0.3
        _swap_in(solution, scores, new, share_of_new / new * levels)
        # Multiplicative updates would take long to revive a weight that has fallen to nearly zero.
        solution.own_weights = torch.maximum(solution.own_weights, 0.02 / own_count * levels)
        updates = 2 * _UPDATES_EACH_ROUND if is_last else _UPDATES_EACH_ROUND
        explained = _update_weights(solution, observed, dictionary.inputs, costs, own_penalties, updates)
        if adaptive and not is_first and not is_last:
            _update_adaptive_atoms(solution, observed, explained, own_penalties, adaptive)
        approximation = torch.addmm(explained, solution.own_weights, solution.own_atoms)
    return solution


def _first_approximation(observed: Tensor, dictionary: CoupledDictionary) -> Tensor:
    """The mean of some 300 atoms, at each window's level."""
    step = divide_up(len(dictionary.inputs), 300)
    typical = dictionary.inputs[::step].mean(0) + _TINY
    return typical * observed.sum(1, keepdim=True) / typical.sum()


def _swap_in(solution: Solution, scores: Tensor, new: int, first_weight: Tensor) -> None:
    scores.scatter_(1, solution.chosen, -torch.inf)  # no atom is chosen twice
    kept = min(_MOST_ACTIVE, 3 * new) - new
    if solution.chosen.shape[1] > kept:
        solution.weights, strongest = solution.weights.topk(kept, sorted=False)
        solution.chosen = solution.chosen.gather(1, strongest)
    solution.chosen = torch.cat([solution.chosen, scores.topk(new, sorted=False).indices], 1)
    solution.weights = torch.cat([solution.weights, first_weight.expand(-1, new)], 1)


def _update_weights(
    solution: Solution, observed: Tensor, atoms: Tensor, costs: Tensor, own_penalties: Tensor, updates: int
) -> Tensor:
    """Returns what the dictionary's atoms explain."""
    windows, size = observed.shape
    active = solution.chosen.shape[1]
    own_costs = solution.own_atoms.sum(1) + own_penalties
    all_costs = torch.cat([costs[solution.chosen], own_costs.expand(windows, -1)], 1)
    weights = torch.cat([solution.weights, solution.own_weights], 1)
    values_at_once = _VALUES_AT_ONCE_ON_A_CPU if observed.device.type == "cpu" else _VALUES_AT_ONCE_ON_A_GPU
    windows_at_once = max(1, values_at_once // (active * size))
    explained = torch.empty_like(observed)
    for first in range(0, windows, windows_at_once):
        part = slice(first, first + windows_at_once)
        gathered = atoms.index_select(0, solution.chosen[part].flatten()).view(-1, active, size)
        weights[part] = _updated(weights[part], observed[part], gathered, solution.own_atoms, all_costs[part], updates)
        explained[part] = _product_by_window(weights[part, :active], gathered)
    solution.weights = weights[:, :active]
    solution.own_weights = weights[:, active:]
    return explained.add_(_TINY)


def _updated(weights: Tensor, observed: Tensor, gathered: Tensor, own: Tensor, costs: Tensor, updates: int) -> Tensor:
    """The weights are those of each window's `gathered` atoms, (windows, active, size), and then of the `own` ones."""
    active = gathered.shape[1]
    ahead = weights  # where the momentum carries them
    for update in range(updates):
        approximation = torch.addmm(_product_by_window(ahead[:, :active], gathered), ahead[:, active:], own)
        ratio = observed / approximation.add_(_TINY)
        factors = torch.cat([_product_by_window(ratio, gathered.mT), ratio @ own.T], 1).div_(costs)
        before = weights
        weights = factors.mul_(ahead).clamp_(min=_TINY)
        if update == 0:  # the first change only corrects the starting weights, and shows no direction
            ahead = weights
        else:
            growth = (weights / before).clamp_(max=100)
            ahead = growth.pow_(_MOMENTUM).mul_(weights)
    return weights


def _product_by_window(rows: Tensor, matrices: Tensor) -> Tensor:
    """Each window's row times that window's matrix."""
    return (rows[:, None] @ matrices)[:, 0]


def _update_adaptive_atoms(solution: Solution, observed: Tensor, fixed: Tensor, penalties: Tensor, count: int) -> None:
    """In turn, the last `count` own atoms and the weights of all own atoms. `fixed` is what the dictionary explains."""
    atoms = solution.own_atoms
    weights = solution.own_weights
    for _ in range(_ATOM_UPDATES_EACH_ROUND):
        ratio = observed / torch.addmm(fixed, weights, atoms)
        learned = refit_atoms(atoms[-count:], weights[:, -count:], ratio)
        # Atoms keep unit length, or they would grow to escape the penalty on their weights.
        lengths = learned.norm(dim=1)
        atoms[-count:] = learned / lengths[:, None]
        weights[:, -count:] *= lengths
        ratio = observed / torch.addmm(fixed, weights, atoms)
        weights *= ratio @ atoms.T / (atoms.sum(1) + penalties)
        weights.clamp_(min=_TINY)


def refit_atoms(atoms: Tensor, weights: Tensor, ratio: Tensor) -> Tensor:
    """A = A * (X' @ ratio) / (X' @ 1), the `ratio` being the observation over its approximation."""
    shares = weights / weights.sum(0)
    return (atoms * (shares.T @ ratio)).clamp_(min=1e-9)
