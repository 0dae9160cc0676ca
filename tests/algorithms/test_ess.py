import numpy as np
import pytest
from helpers import warble

from steps_py.algorithms.denoise import denoise
from steps_py.algorithms.ess import ess_gains

PRESET = {"method": "ess", "domain": "magnitude", "exponent": 2.0, "smoothing": 0.95, "gain_floor": 0.0}


def plain_ess(levels, p, a):
    output = np.zeros_like(levels)
    for band in range(levels.shape[1]):
        noise = levels[:10, band].mean()
        speech = noise / 19
        for frame, level in enumerate(levels[:, band]):
            passed = noise / (noise**a + speech**a) ** (1 / a) * level
            noise = p * noise + (1 - p) * passed
            speech = abs(level - noise)
            output[frame, band] = level - passed
    return output


@pytest.mark.parametrize("exponent", [1.0, 2.0])
def test_matches_the_plain_recursion(exponent):
    levels = np.random.default_rng(0).rayleigh(size=(200, 5))
    np.testing.assert_allclose(levels * ess_gains(levels, 0.9, exponent), plain_ess(levels, 0.9, exponent), atol=1e-9)


@pytest.mark.parametrize(("order", "exponent", "change_db"), [(1, 2, -16.4), (1, 1, -7.7), (2, 2, -6.9), (2, 1, -3.7)])
def test_known_attenuation_of_stationary_noise(order, exponent, change_db):
    levels = np.random.default_rng(1).rayleigh(size=(3000, 100)) ** order
    output = levels * ess_gains(levels, 0.95, exponent)
    ratio = (output[500:] ** (2 / order)).sum() / (levels[500:] ** (2 / order)).sum()
    assert 10 * np.log10(ratio) == pytest.approx(change_db, abs=0.3)


@pytest.mark.parametrize("gain", [1e-4, 30.0])
def test_scale_does_not_matter(gain):
    samples = (warble() + np.random.default_rng(0).normal(0, 0.02, 16000)).astype(np.float32)
    np.testing.assert_allclose(
        denoise(gain * samples, 16000, **PRESET) / gain, denoise(samples, 16000, **PRESET), atol=1e-4
    )


def test_noise_after_digital_silence_is_still_removed():
    samples = np.concatenate([np.zeros(16000), np.random.default_rng(0).normal(0, 0.1, 32000)]).astype(np.float32)
    output = denoise(samples, 16000, **PRESET)
    assert not output[:15000].any()
    assert output[32000:].std() < 0.3 * samples[32000:].std()


@pytest.mark.parametrize("samples", [np.zeros(1000), np.ones(1000), np.array([0.5])])
def test_degenerate_input_stays_finite(samples):
    output = denoise(samples.astype(np.float32), 8000, **PRESET)
    assert output.shape == samples.shape and np.isfinite(output).all()
