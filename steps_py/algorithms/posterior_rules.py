"""Combining experts. Posteriors are shaped (frames, experts, states), and weights (frames or 1, experts)."""

from collections.abc import Sequence
from itertools import compress, product

import numpy as np

from steps_py.algorithms.arrays import Floats

FLOOR = 1e-10
_FULLY_RELIABLE_DB = 30

Subsets = Sequence[Sequence[int]]  # the streams that each expert sees


def normalised(log_scores: Floats) -> Floats:
    shares = np.exp(np.maximum(log_scores - log_scores.max(axis=-1, keepdims=True), -50))
    return np.asarray(shares / shares.sum(axis=-1, keepdims=True))


def sum_rule(posteriors: Floats, weights: Floats) -> Floats:
    return np.asarray((weights[:, None].astype(posteriors.dtype) @ posteriors)[:, 0])


def product_rule(posteriors: Floats, priors: Floats, weights: Floats) -> Floats:
    """Equal weights take the experts as independent given the state, so that the prior counts once."""
    evidence = np.log(np.maximum(posteriors, FLOOR) / priors)
    return normalised(np.log(priors) + sum_rule(evidence, weights * posteriors.shape[1]))


def all_subsets(posteriors: Floats, priors: Floats, subsets: Subsets) -> tuple[Floats, Subsets]:
    """An expert for every subset of the streams. The empty one has the prior, and any that is missing the product of
    its single streams, which must be there."""
    streams, known = sorted({s for subset in subsets for s in subset}), {tuple(s): n for n, s in enumerate(subsets)}
    wanted = [tuple(compress(streams, flags)) for flags in product((False, True), repeat=len(streams))]
    experts = []
    for subset in wanted:
        if subset in known:
            experts.append(posteriors[:, known[subset]])
        else:
            singles = posteriors[:, [known[stream,] for stream in subset]]
            experts.append(product_rule(singles, priors, np.full((1, len(subset)), 1 / max(len(subset), 1))))
    return np.stack(experts, axis=1), wanted


def inverse_entropy_weights(posteriors: Floats) -> Floats:
    """After Misra, an expert that is less sure than the frame's average is all but left out."""
    entropies = np.maximum(-(posteriors * np.log(np.maximum(posteriors, FLOOR))).sum(axis=2), 1e-3)
    inverse = 1 / np.where(entropies > entropies.mean(axis=1, keepdims=True), 1e4, entropies)
    return np.asarray(inverse / inverse.sum(axis=1, keepdims=True))


def reliabilities(powers: Floats) -> Floats:
    """For an utterance's powers shaped (frames, streams): from 0 at an SNR of 0 dB to 1 at 30 dB."""
    ordered = np.sort(powers, axis=0)
    noise, speech = ordered[: len(powers) // 4 + 1].mean(axis=0), ordered[-(len(powers) // 4 + 1) :].mean(axis=0)
    snrs = 10 * np.log10(np.maximum(speech / (noise + 1e-10) - 1, 1e-3))
    return np.asarray(np.clip(snrs / _FULLY_RELIABLE_DB, 0.01, 0.99))


def reliability_weights(reliable: Floats, subsets: Subsets) -> Floats:
    """The probability that just the subset's streams, counted from 1, are reliable."""
    members = np.array([[stream in subset for stream in range(1, len(reliable) + 1)] for subset in subsets])
    weights = np.where(members, reliable, 1 - reliable).prod(axis=1)
    return np.asarray(weights / weights.sum())[None]


def learn_weights(right: Floats, iterations: int = 100) -> Floats:
    """EM for the sum rule, from each expert's posterior of the right state, shaped (frames, experts)."""
    weights = np.full(right.shape[1], 1 / right.shape[1])
    for _ in range(iterations):
        weights *= (right + FLOOR).T @ (1 / (right @ weights + FLOOR)) / len(right)
    return weights
