import numpy as np
import pytest
from scipy import stats

from steps_py.algorithms.error_statistics import paired_p_value, rate_interval


def test_interval_agrees_with_the_normal_approximation():
    errors = np.random.default_rng(0).binomial(10, 0.2, 1000)
    half = 1.96 * 10 * errors.std() / np.sqrt(1000)
    assert rate_interval(errors, np.full(1000, 10)) == pytest.approx(
        10 * errors.mean() + np.array([-half, half]), abs=0.06
    )


def test_p_value_of_unit_differences_is_that_of_the_sign_test():
    differences = np.array([1] * 20 + [-1] * 10 + [0] * 50)
    assert paired_p_value(differences) == pytest.approx(stats.binomtest(20, 30).pvalue, abs=0.015)


def test_degenerate_input():
    assert paired_p_value(np.zeros(5, int)) == 1
    assert rate_interval(np.array([1]), np.array([4])) == (25, 25)
