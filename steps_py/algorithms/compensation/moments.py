"""Approximations to softplus(v) of a Gaussian v. Each gives its mean, its slope, and the variance that is left over."""

from collections.abc import Callable

import numpy as np

from steps_py.algorithms.arrays import Floats

Moments = Callable[[Floats, Floats], tuple[Floats, Floats, Floats]]

# The half-width of a triangle in place of the bell softplus'', such that the cubic is ln 2 at 0 as well.
KNOT = 6 * np.log(2)
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(12)
_WEIGHTS = _WEIGHTS / _WEIGHTS.sum()


def softplus(values: Floats) -> Floats:
    """log(1 + exp(v)), in a form that cannot overflow and is faster than numpy's logaddexp."""
    return np.asarray(np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values))))


def piecewise_cubic(values: Floats) -> Floats:
    """Within 0.035 of softplus everywhere."""
    inside = np.maximum(KNOT - np.abs(values), 0)
    return np.asarray(np.maximum(values, 0) + inside * inside * inside / (6 * KNOT**2))


def taylor_moments(mean: Floats, variance: Floats) -> tuple[Floats, Floats, Floats]:
    """VTS: the tangent at the mean."""
    slope = 0.5 + 0.5 * np.tanh(mean / 2)  # the logistic function
    return softplus(mean), slope, np.zeros_like(mean)


def polynomial_moments(mean: Floats, variance: Floats) -> tuple[Floats, Floats, Floats]:
    """VPS: the moments of the piecewise cubic, by Gauss-Hermite quadrature."""
    deviation = np.sqrt(variance).ravel() + 1e-6
    values = piecewise_cubic(mean.ravel() + _NODES[:, None] * deviation)
    shift = _WEIGHTS @ values
    # The best straight line through the values rises by this much for each standard deviation of v.
    rise = (_WEIGHTS * _NODES) @ values
    slope = rise / deviation
    total_variance = _WEIGHTS @ np.square(values - shift)
    left_over = np.maximum(total_variance - rise**2, 0)
    return shift.reshape(mean.shape), slope.reshape(mean.shape), left_over.reshape(mean.shape)
