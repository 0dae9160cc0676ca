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
from steps_py.algorithms.gmm import frame_powers, scoring_factors
from steps_py.rounding import divide_up

QUIET_SHARE = 0.2  # of an utterance's frames, which start the noise estimate
SILENT_SHARE = 0.25  # of the prior, which CDCN merges into its noise codeword
LOUD_QUANTILE = 0.95  # where the levels of the utterance and of the prior are compared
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
    factors = scoring_factors(weights, noisy.means, 1 / noisy.variances).T
    for block in np.array_split(frames, divide_up(len(frames), _FRAMES_AT_ONCE)):
        scores = frame_powers(block) @ factors
        best = scores.max(axis=1, keepdims=True)
        relative = (scores - best).astype(np.float32)
        shares = np.exp(np.maximum(relative, -40))  # exp is slow where it underflows
        totals = shares.sum(axis=1, keepdims=True)
        yield block, shares / totals, float((best + np.log(totals)).sum())


def _fit(frames: Floats, clean: Mixture, environment: Environment, cepstra: Cepstra, method: Method) -> Fit:
    """The E step."""
    noisy = corrupt(clean, environment, cepstra, method.moments, method.keep_variances)
    size = frames.shape[1]
    sums = np.zeros((len(clean.weights), 2 * size + 1))
    total = 0.0
    for block, shares, log_likelihood in posteriors(frames, clean.weights, noisy):
        sums += shares.T @ frame_powers(block).astype(float, copy=False)
        total += log_likelihood
    first_order, second_order, counts = np.split(sums, [size, 2 * size], axis=1)
    deviations = first_order - counts * noisy.means
    squares = np.maximum(second_order - (first_order + deviations) * noisy.means, 0)
    return Fit(environment, noisy, total / len(frames), counts[:, 0], deviations, squares)


def estimate(frames: Floats, clean: Mixture, cepstra: Cepstra, method: Method, iterations: int) -> list[Fit]:
    """The fit at the start and after each iteration that raised the likelihood.

    An update rests on a linearisation, so it may overshoot. It is then halved, and given up if that does not help.
    """
    fits = [_fit(frames, clean, _first_guess(frames, clean, cepstra), cepstra, method)]
    for _ in range(iterations):
        last = fits[-1]
        for environment in _shorter_and_shorter_steps(last.environment, method.update(last, clean), cepstra):
            fit = _fit(frames, clean, environment, cepstra, method)
            if fit.log_likelihood > last.log_likelihood:
                fits.append(fit)
                break
        if fits[-1] is last:
            break
    return fits


def _shorter_and_shorter_steps(old: Environment, new: Environment, cepstra: Cepstra) -> Iterator[Environment]:
    channel_move = new.channel - old.channel
    noise_move = new.noise_mean - old.noise_mean
    variance_ratio = new.noise_variance / old.noise_variance
    largest_move = np.abs(np.array([channel_move, noise_move]) @ cepstra.inverse.T).max()
    share = min(1.0, LARGEST_STEP / (largest_move + 1e-9))
    for _ in range(HALVINGS):
        yield Environment(
            channel=old.channel + share * channel_move,
            noise_mean=old.noise_mean + share * noise_move,
            noise_variance=old.noise_variance * variance_ratio**share,
        )
        share /= 2


def quiet_frames(levels: Floats) -> Integers:
    count = max(1, round(QUIET_SHARE * len(levels)))
    return np.argsort(levels, kind="stable")[:count]


def _first_guess(frames: Floats, clean: Mixture, cepstra: Cepstra) -> Environment:
    """The noise is the quietest frames. The channel is flat, at the gain that makes the loudest speech the prior's."""
    frame_levels = cepstra.levels(frames)
    prior_levels = cepstra.levels(clean.means)
    order = np.argsort(prior_levels)
    loud_gaussian = order[np.searchsorted(np.cumsum(clean.weights[order]), LOUD_QUANTILE * clean.weights.sum())]
    gain = np.quantile(frame_levels, LOUD_QUANTILE) - prior_levels[loud_gaussian]
    flat_channel = gain * cepstra.matrix.sum(axis=1)
    quiet = frames[quiet_frames(frame_levels)]
    variance_floor = 0.1 * clean.variances.min(axis=0) + VARIANCE_FLOOR
    return Environment(flat_channel, quiet.mean(axis=0), quiet.var(axis=0) + variance_floor)


def _gauss_newton(fit: Fit, clean: Mixture) -> Environment:
    """Channel and noise mean move together, to where the linearised means fit best.

    With U = [I - J, J], a Gaussian's Jacobian for the two, and P its precisions, the move solves

        (sum of count U' P U) move = sum of U' P deviations
    """
    old = fit.environment
    size = len(old.channel)
    for_noise = fit.noisy.noise_jacobians
    for_channel = np.eye(size) - for_noise
    jacobians = np.concatenate([for_channel, for_noise], axis=2).reshape(-1, 2 * size)
    precisions = 1 / fit.noisy.variances
    weights = (fit.counts[:, None] * precisions).ravel()
    curvature = (jacobians.T * weights) @ jacobians
    ridge = np.diag(np.tile(RIDGE_FRAMES * clean.weights @ precisions, 2))
    gradient = jacobians.T @ (fit.deviations * precisions).ravel()
    channel_move, noise_move = np.split(np.linalg.solve(curvature + ridge, gradient), 2)

    # The noise variance is scaled by how much more, or less, spread the frames show where it matters.
    influence = np.square(for_noise).reshape(-1, size).T
    observed_spread = influence @ (fit.squares * precisions**2).ravel()
    expected_spread = influence @ weights
    ratio = np.clip((observed_spread + 1e-9) / (expected_spread + 1e-9), 0.3, 3)
    noise_variance = np.maximum(old.noise_variance * ratio, VARIANCE_FLOOR)
    return Environment(old.channel + channel_move, old.noise_mean + noise_move, noise_variance)


def _cdcn_update(fit: Fit, clean: Mixture) -> Environment:
    """As in Sphinx-II: the noise is the mean of codeword 0's frames, and the channel what the others leave over."""
    old = fit.environment
    channel_move = fit.deviations[1:].sum(axis=0) / (fit.counts[1:].sum() + RIDGE_FRAMES)
    deviations_from_noise = fit.deviations[0] + fit.counts[0] * (fit.noisy.means[0] - old.noise_mean)
    noise_move = deviations_from_noise / (fit.counts[0] + RIDGE_FRAMES)
    return Environment(old.channel + channel_move, old.noise_mean + noise_move, old.noise_variance)


def with_noise_codeword(clean: Mixture, cepstra: Cepstra) -> Mixture:
    """CDCN's codebook: the quietest Gaussians merged into one, which comes first."""
    order = np.argsort(cepstra.levels(clean.means))
    silent_count = np.searchsorted(np.cumsum(clean.weights[order]), SILENT_SHARE) + 1
    silent = order[:silent_count]
    spoken = order[silent_count:]
    silent_weight = clean.weights[silent].sum()
    shares = clean.weights[silent] / silent_weight
    mean = shares @ clean.means[silent]
    variance = shares @ (clean.variances[silent] + (clean.means[silent] - mean) ** 2)
    return Mixture(
        weights=np.append(silent_weight, clean.weights[spoken]),
        means=np.vstack([mean, clean.means[spoken]]),
        variances=np.vstack([variance, clean.variances[spoken]]),
    )


METHODS = {
    "vps": Method(polynomial_moments, keep_variances=False, update=_gauss_newton),
    "vts1": Method(taylor_moments, keep_variances=False, update=_gauss_newton),
    "vts0": Method(taylor_moments, keep_variances=True, update=_gauss_newton),
    "cdcn": Method(taylor_moments, keep_variances=True, update=_cdcn_update),
}
