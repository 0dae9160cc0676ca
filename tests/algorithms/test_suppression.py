import numpy as np
import pytest
from helpers import warble
from scipy.special import exp1

from steps_py.algorithms import suppression
from steps_py.algorithms.denoise import denoise

METHODS = ["ss", "wiener", "logmmse"]


def test_the_exponential_integral():
    points = np.geomspace(1e-10, 15, 200)
    np.testing.assert_allclose([*map(suppression.exponential_integral, points)], exp1(points), rtol=1e-4)


@pytest.mark.parametrize("log_mmse", [False, True])
def test_gains_match_the_plain_recursion(log_mmse):
    powers, last = np.random.default_rng(0).exponential(size=(80, 6)) * [0.1, 1, 1, 3, 10, 100], 1
    for snr, gains in zip(
        powers, suppression.decision_directed_gains(powers, np.ones((80, 6)), 0.9, log_mmse), strict=True
    ):
        prior = np.maximum(0.9 * last + 0.1 * np.maximum(snr - 1, 0), 10**-2.5)
        gain = np.minimum(prior / (1 + prior) * np.exp(log_mmse * exp1(snr * prior / (1 + prior)) / 2), 1)
        np.testing.assert_allclose(gains, gain, rtol=1e-3)
        last = gain**2 * snr


def test_subtraction_by_hand():
    # The frame lies 10 dB above its noise, so 2.5 times the noise goes, down to a hundredth of it.
    gains = suppression.subtraction_gains(np.array([[18.0, 2.0]]), np.ones((1, 2)))
    np.testing.assert_allclose(gains**2, [[15.5 / 18, 0.01 / 2]])


@pytest.mark.parametrize("by_frame", [False, True])
def test_the_noise_is_tracked_through_speech(by_frame):
    powers = np.random.default_rng(0).exponential(size=(600, 200))
    powers[np.arange(600) % 60 > 40] *= 100
    assert 0.7 < suppression.track_noise(powers, suppression.first_noise(powers), 0.95, by_frame)[100:].mean() < 1.4


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("tracker", ["presence", "vad"])
def test_noise_goes_at_any_gain(method, tracker):
    clean = warble(2).astype(np.float32)
    noisy = clean + np.random.default_rng(0).normal(0, 0.05, len(clean)).astype(np.float32)
    output = denoise(noisy, 16000, method, tracker=tracker)
    assert np.std(output - clean) < 0.6 * 0.05
    for gain in (1e-4, 30):
        np.testing.assert_allclose(denoise(gain * noisy, 16000, method, tracker=tracker) / gain, output, atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("samples", [np.zeros(1000), np.ones(1000), np.array([0.5]), np.eye(1, 9000, 5000)[0]])
def test_degenerate_input_stays_finite(method, samples):
    output = denoise(samples.astype(np.float32), 8000, method)
    assert output.shape == samples.shape and np.isfinite(output).all()
