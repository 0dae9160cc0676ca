import numpy as np
import pytest
from helpers import warble
from scipy.linalg import solve_toeplitz

from steps_py.algorithms import auditory
from steps_py.algorithms.noise import narrow

KINDS = ["plp", "rasta-plp", "jrasta-plp", "msg", "cube-root"]


def features(kind, samples, rate=8000, sub_bands=0):
    order = 3 if sub_bands else 12
    return auditory.auditory_features(kind, 32768 * samples, rate, 25, 10, sub_bands, order, order + 1)


def test_the_surveys_four_bands():
    groups = auditory.band_groups(8000, 4)
    assert [(group[0], group[-1]) for group in groups] == [(2, 5), (6, 9), (10, 12), (13, 15)]
    assert len(auditory.band_centres(8000)) == 17 and len(auditory.band_centres(16000)) == 21


def test_rastas_impulse_response_by_hand():
    response = auditory.rasta(np.eye(12)[:, 4:5])[:, 0]
    np.testing.assert_allclose(response[:8], [0, 0, 0.2, 0.288, 0.27072, 0.1544768, -0.0547918, -0.0515043], atol=1e-6)


def test_gain_control_solves_its_equation():
    tracks = np.random.default_rng(0).normal(0, 9, (50, 3))
    gains = np.sqrt(np.abs(tracks[0]))
    for given, output in zip(tracks, auditory.gain_control(tracks, 0.9), strict=True):
        gains = 0.9 * gains + 0.1 * np.abs(output)
        np.testing.assert_allclose(output * gains, given)
    np.testing.assert_allclose(auditory.gain_control(np.full((9, 1), -16.0), 0.9), -4)


def test_the_modulation_filters_pass_their_bands():
    slow, fast = (np.abs(np.fft.rfft(taps, 100)) for taps in auditory.modulation_filters(100))
    np.testing.assert_allclose([slow[[0, 4, 12, 30]], fast[[0, 4, 12, 30]]], [[0.5, 1, 0, 0], [0, 0, 1, 0]], atol=0.07)


def test_cepstra_are_those_of_the_all_pole_spectrum():
    spectrum = np.random.default_rng(0).uniform(0.1, 9, (1, 17))
    lags = np.fft.irfft(spectrum[0])[:7]
    predictor = solve_toeplitz(lags[:6], lags[1:])
    model = (lags[0] - predictor @ lags[1:]) / np.abs(np.fft.rfft([1, *-predictor], 4096)) ** 2
    np.testing.assert_allclose(auditory.all_pole_cepstra(spectrum, 6, 9)[0], np.fft.irfft(np.log(model))[:9], atol=1e-6)


def test_rasta_ignores_the_gain_and_plp_moves_only_its_first_value():
    np.testing.assert_allclose(features("rasta-plp", warble() / 5), features("rasta-plp", warble()), atol=1e-3)
    change = features("plp", warble() * 2) - features("plp", warble())
    np.testing.assert_allclose(change, np.broadcast_to(np.eye(13)[0] * 0.33 * np.log(4), change.shape), atol=1e-3)


def test_narrow_band_noise_stays_in_its_band():
    clean = warble(1, 16000) + np.random.default_rng(1).normal(0, 0.02, 16000)
    noisy = clean + narrow(16000, 16000, np.random.default_rng(0))
    changes = np.abs(features("plp", noisy, 16000, 4) - features("plp", clean, 16000, 4)).reshape(-1, 4, 4).mean((0, 2))
    assert changes[1] > 4 * np.delete(changes, 1).max()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("samples", [np.zeros(200), np.ones(900), np.eye(1, 900, 400)[0]])
def test_degenerate_input_stays_finite(kind, samples):
    made = features(kind, samples)
    assert len(made) == 1 + (len(samples) - 200) // 80 and np.isfinite(made).all()
