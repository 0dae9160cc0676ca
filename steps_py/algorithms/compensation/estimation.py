"""The one EM loop that estimates an utterance's noise and channel, for VPS, VTS and CDCN."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.algorithms.compensation.corruption import (
    VARIANCE_FLOOR,
    Cepstra,
    Corrupted,
    Environment,
    Mixture,
    corrupt,
)
from steps_py.algorithms.compensation.moments import Moments, polynomial_moments, taylor_moments

QUIET_SHARE = 0.2  # of an utterance's frames, which start the noise estimate
SILENT_SHARE = 0.25  # of the prior, which CDCN merges into its noise codeword
HALVINGS = 3
LARGEST_STEP = 3.0  # in any log-Mel band
# As if this many frames spoke for the current estimate, which settles what the data leave open.
RIDGE_FRAMES = 1.0
_FRAMES_AT_ONCE = 2000


@dataclass(frozen=True)
class Fit:
    environment: Environment
    noisy: Corrupted
    log_likelihood: float  # for each frame
    counts: Floats  # (gaussians,)
    deviations: Floats  # (gaussians, cepstra): frames less the noisy means, summed by posterior
    squares: Floats  # the same, squared


@dataclass(frozen=True)
class Method:
    moments: Moments
    keep_variances: bool
    update: Callable[[Fit, Mixture], Environment]


def posteriors(frames: Floats, weights: Floats, noisy: Corrupted) -> Iterator[tuple[Floats, Floats, float]]:
    """Consecutive blocks of frames, each with its posteriors (time, gaussians) and its total log-likelihood."""
    precisions = 1 / noisy.variances
    constants = np.log(weights) + 0.5 * (np.log(precisions / (2 * np.pi)) - noisy.means**2 * precisions).sum(axis=1)
    factors = np.hstack([noisy.means * precisions, -0.5 * precisions, constants[:, None]]).T
    for block in np.array_split(frames, -(-len(frames) // _FRAMES_AT_ONCE)):
        scores = np.hstack([block, block**2, np.ones((len(block), 1))]) @ factors
        best = scores.max(axis=1, keepdims=True)
        shares = np.exp(np.maximum((scores - best).astype(np.float32), -40))
        totals = shares.sum(axis=1, keepdims=True)
        yield block, shares / totals, float((best + np.log(totals)).sum())


def _fit(frames: Floats, clean: Mixture, environment: Environment, cepstra: Cepstra, method: Method) -> Fit:
    noisy = corrupt(clean, environment, cepstra, method.moments, method.keep_variances)
    sums, total = np.zeros((len(clean.weights), 2 * frames.shape[1] + 1)), 0.0
    for block, shares, log_likelihood in posteriors(frames, clean.weights, noisy):
        sums += shares.T @ np.hstack([np.ones((len(block), 1)), block, block**2])
        total += log_likelihood
    counts, first, second = np.split(sums, [1, 1 + frames.shape[1]], axis=1)
    deviations = first - counts * noisy.means
    squares = np.maximum(second - (first + deviations) * noisy.means, 0)
    return Fit(environment, noisy, total / len(frames), counts[:, 0], deviations, squares)


def estimate(frames: Floats, clean: Mixture, cepstra: Cepstra, method: Method, iterations: int) -> list[Fit]:
    """The fit at the start and after each iteration that raised the likelihood.

    An update rests on a linearisation, so it may overshoot. It is then halved, and given up if that does not help.
    """
    fits = [_fit(frames, clean, _first_guess(frames, clean, cepstra), cepstra, method)]
    for _ in range(iterations):
        old, new = fits[-1].environment, method.update(fits[-1], clean)
        moves = np.array([new.channel - old.channel, new.noise_mean - old.noise_mean])
        longest = min(1.0, LARGEST_STEP / (np.abs(moves @ cepstra.inverse.T).max() + 1e-9))
        for step in longest * 0.5 ** np.arange(HALVINGS):
            variance = old.noise_variance * (new.noise_variance / old.noise_variance) ** step
            tried = Environment(old.channel + step * moves[0], old.noise_mean + step * moves[1], variance)
            if (fit := _fit(frames, clean, tried, cepstra, method)).log_likelihood > fits[-1].log_likelihood:
                fits.append(fit)
                break
        else:
            break
    return fits


def quiet_frames(levels: Floats) -> Integers:
    return np.argsort(levels, kind="stable")[: max(1, round(QUIET_SHARE * len(levels)))]


def _first_guess(frames: Floats, clean: Mixture, cepstra: Cepstra) -> Environment:
    """The noise is the quietest frames. The channel is flat, at the gain that makes the loudest speech the prior's."""
    level = cepstra.inverse.mean(axis=0)
    quiet = frames[quiet_frames(frames @ level)]
    order = np.argsort(clean.means @ level)
    loud = clean.means[order[np.searchsorted(np.cumsum(clean.weights[order]), 0.95 * clean.weights.sum())]] @ level
    channel = (np.quantile(frames @ level, 0.95) - loud) * cepstra.matrix.sum(axis=1)
    floor = 0.1 * clean.variances.min(axis=0) + VARIANCE_FLOOR
    return Environment(channel, quiet.mean(axis=0), quiet.var(axis=0) + floor)


def _gauss_newton(fit: Fit, clean: Mixture) -> Environment:
    """Channel and noise mean move together, to where the linearised means fit best."""
    for_noise, old = fit.noisy.noise_jacobians, fit.environment
    size, precisions = for_noise.shape[1], 1 / fit.noisy.variances
    both = np.concatenate([np.eye(size) - for_noise, for_noise], axis=2).reshape(-1, 2 * size)
    weights = fit.counts[:, None] * precisions
    ridge = np.diag(np.tile(RIDGE_FRAMES * clean.weights @ precisions, 2))
    move = np.linalg.solve((both.T * weights.ravel()) @ both + ridge, both.T @ (fit.deviations * precisions).ravel())
    # The noise variance is scaled by how much more, or less, spread the frames show where it matters.
    influence = np.square(for_noise).reshape(-1, size).T
    seen, expected = influence @ (fit.squares * precisions**2).ravel(), influence @ weights.ravel()
    ratio = np.clip((seen + 1e-9) / (expected + 1e-9), 0.3, 3)
    return Environment(
        old.channel + move[:size], old.noise_mean + move[size:], np.maximum(old.noise_variance * ratio, VARIANCE_FLOOR)
    )


def _cdcn_update(fit: Fit, clean: Mixture) -> Environment:
    """The noise is the mean of codeword 0's frames; the channel is what the other codewords leave unexplained."""
    old = fit.environment
    channel = old.channel + fit.deviations[1:].sum(axis=0) / (fit.counts[1:].sum() + RIDGE_FRAMES)
    pull = fit.deviations[0] + fit.counts[0] * (fit.noisy.means[0] - old.noise_mean)
    return Environment(channel, old.noise_mean + pull / (fit.counts[0] + RIDGE_FRAMES), old.noise_variance)


def with_noise_codeword(clean: Mixture, cepstra: Cepstra) -> Mixture:
    """CDCN's codebook: the quietest Gaussians merged into one, which comes first."""
    order = np.argsort(clean.means @ cepstra.inverse.mean(axis=0))
    silent, spoken = np.split(order, [np.searchsorted(np.cumsum(clean.weights[order]), SILENT_SHARE) + 1])
    shares = clean.weights[silent] / clean.weights[silent].sum()
    mean = shares @ clean.means[silent]
    variance = shares @ (clean.variances[silent] + (clean.means[silent] - mean) ** 2)
    weights = np.append(clean.weights[silent].sum(), clean.weights[spoken])
    return Mixture(weights, np.vstack([mean, clean.means[spoken]]), np.vstack([variance, clean.variances[spoken]]))


METHODS = {
    "vps": Method(polynomial_moments, False, _gauss_newton),
    "vts1": Method(taylor_moments, False, _gauss_newton),
    "vts0": Method(taylor_moments, True, _gauss_newton),
    "cdcn": Method(taylor_moments, True, _cdcn_update),
}
