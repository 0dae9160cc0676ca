"""Combining experts. Posteriors are shaped (frames, experts, states), and weights (frames or 1, experts).

The rules are those of Hagen and Morris's survey of multi-stream hybrids.
"""

from collections.abc import Sequence
from itertools import chain, compress, product

import numpy as np

from steps_py.algorithms.arrays import Floats

FLOOR = 1e-10
_FULLY_RELIABLE_DB = 30

Subsets = Sequence[Sequence[int]]  # the streams that each expert sees


def normalised(log_scores: Floats) -> Floats:
    """A softmax with a floor, since exp is slow where it underflows."""
    shares = np.exp(np.maximum(log_scores - log_scores.max(axis=-1, keepdims=True), -50))
    return np.asarray(shares / shares.sum(axis=-1, keepdims=True))


def sum_rule(posteriors: Floats, weights: Floats) -> Floats:
    """P(q | x) = sum over the experts i of w_i P(q | x_i)."""
    rows = weights[:, None].astype(posteriors.dtype)
    return np.asarray((rows @ posteriors)[:, 0])


def product_rule(posteriors: Floats, priors: Floats, weights: Floats) -> Floats:
    """P(q | x) is proportional to P(q) times the product over the n experts of (P(q | x_i) / P(q)) ^ (n w_i).

    Equal weights thus take the experts as independent given the state, and the prior counts once.
    """
    evidence = np.log(np.maximum(posteriors, FLOOR) / priors)
    exponents = weights * posteriors.shape[1]
    return normalised(np.log(priors) + sum_rule(evidence, exponents))


def all_subsets(posteriors: Floats, priors: Floats, subsets: Subsets) -> tuple[Floats, Subsets]:
    """An expert for every subset of the streams, for the all-combinations rule.

    One that is missing is the product of its single streams, which must be there. So the empty one has the prior.
    """
    streams = sorted(set(chain.from_iterable(subsets)))
    expert_of = {tuple(subset): number for number, subset in enumerate(subsets)}
    wanted = [tuple(compress(streams, flags)) for flags in product((False, True), repeat=len(streams))]
    experts = []
    for subset in wanted:
        if subset in expert_of:
            experts.append(posteriors[:, expert_of[subset]])
        else:
            singles = [expert_of[(stream,)] for stream in subset]
            equal_weights = np.full((1, len(subset)), 1 / max(len(subset), 1))
            experts.append(product_rule(posteriors[:, singles], priors, equal_weights))
    return np.stack(experts, axis=1), wanted


def inverse_entropy_weights(posteriors: Floats) -> Floats:
    """After Misra, an expert that is less sure than the frame's average is all but left out."""
    log_posteriors = np.log(np.maximum(posteriors, FLOOR))
    entropies = np.maximum(-(posteriors * log_posteriors).sum(axis=2), 1e-3)
    is_unsure = entropies > entropies.mean(axis=1, keepdims=True)
    inverse = 1 / np.where(is_unsure, 1e4, entropies)
    return np.asarray(inverse / inverse.sum(axis=1, keepdims=True))


def reliabilities(powers: Floats) -> Floats:
    """For an utterance's powers shaped (frames, streams): from 0 at an SNR of 0 dB to 1 at 30 dB."""
    ordered = np.sort(powers, axis=0)
    quarter = len(powers) // 4 + 1
    noise = ordered[:quarter].mean(axis=0)
    noisy_speech = ordered[-quarter:].mean(axis=0)
    snrs_db = 10 * np.log10(np.maximum(noisy_speech / (noise + 1e-10) - 1, 1e-3))
    return np.asarray(np.clip(snrs_db / _FULLY_RELIABLE_DB, 0.01, 0.99))


def reliability_weights(reliable: Floats, subsets: Subsets) -> Floats:
    """The probability that just the subset's streams, counted from 1, are reliable."""
    streams = np.arange(1, len(reliable) + 1)
    is_member = np.array([np.isin(streams, subset) for subset in subsets])
    weights = np.where(is_member, reliable, 1 - reliable).prod(axis=1)
    return np.asarray(weights / weights.sum())[None]


def learn_weights(right: Floats, iterations: int = 100) -> Floats:
    """EM for the sum rule, from each expert's posterior of the right state, shaped (frames, experts).

    Each weight becomes the expert's mean share of the combined posterior.
    """
    frames, experts = right.shape
    weights = np.full(experts, 1 / experts)
    for _ in range(iterations):
        combined = right @ weights + FLOOR
        weights *= (right + FLOOR).T @ (1 / combined) / frames
    return weights
