import numpy as np
import pytest
from scipy import fft

from steps_py.algorithms.compensation import corruption, estimation, moments
from steps_py.algorithms.compensation.corruption import Cepstra, Environment, Mixture
from steps_py.algorithms.compensation.estimation import METHODS, estimate
from steps_py.algorithms.compensation.features import Compensator
from steps_py.algorithms.compensation.models import compensate_gaussians
from steps_py.algorithms.gmm import StateGaussians

BANDS = Cepstra(np.eye(4))
CEPSTRA = Cepstra.of_kaldi(4, 4)


def prior(rng, count=32):
    """Speech from well below the noise to well above it."""
    bands = np.linspace(-6, 7, count)[:, None] + rng.normal(0, 1, (count, 4))
    return Mixture(np.full(count, 1 / count), bands @ CEPSTRA.matrix.T, np.full((count, 4), 0.3))


def noisy_frames(rng, clean, count=4000, channel=1.0, noise=0.5):
    """Clean and noisy frames, as cepstra."""
    drawn = rng.integers(len(clean.weights), size=count)
    speech = rng.normal(clean.means[drawn], np.sqrt(clean.variances[drawn]))
    return speech, np.logaddexp(
        speech @ CEPSTRA.matrix + channel, rng.normal(noise, 0.5, (count, 4))
    ) @ CEPSTRA.matrix.T


def test_cepstra_are_kaldis_liftered_dct():
    lifter = 1 + 11 * np.sin(np.pi * np.arange(13) / 22)
    np.testing.assert_allclose(
        Cepstra.of_kaldi(13, 23, 22).matrix,
        lifter[:, None] * fft.dct(np.eye(23), axis=0, norm="ortho")[:13],
        atol=1e-12,
    )


def test_the_cubic_is_close_to_softplus():
    values = np.linspace(-20, 20, 4001)
    assert np.abs(moments.piecewise_cubic(values) - np.logaddexp(0, values)).max() < 0.036
    assert moments.piecewise_cubic(np.zeros(1)) == pytest.approx(np.log(2))


@pytest.mark.parametrize("speech_mean", [-4.0, -1.0, 0.0, 2.0, 6.0])
def test_vps_moments_match_monte_carlo(speech_mean):
    rng = np.random.default_rng(0)
    noisy = np.logaddexp(rng.normal(speech_mean, 2, 400_000), rng.normal(0, 0.5, 400_000))
    clean, one = Mixture(np.ones(1), np.array([[speech_mean]]), np.array([[4.0]])), Cepstra(np.eye(1))
    found = corruption.corrupt(
        clean, Environment(np.zeros(1), np.zeros(1), np.array([0.25])), one, moments.polynomial_moments
    )
    assert found.means.item() == pytest.approx(noisy.mean(), abs=0.03)
    assert found.variances.item() == pytest.approx(noisy.var(), rel=0.05)


def test_vts_is_the_plain_formula():
    rng, cepstra = np.random.default_rng(0), Cepstra.of_kaldi(5, 8, 22)
    mean, channel, noise = rng.normal(0, 5, (3, 5))
    variance, noise_variance = rng.uniform(1, 9, (2, 5))
    gap = cepstra.inverse @ (noise - mean - channel)
    jacobian = cepstra.matrix @ np.diag(1 / (1 + np.exp(gap))) @ cepstra.inverse
    rest = np.eye(5) - jacobian
    clean, environment = Mixture(np.ones(1), mean[None], variance[None]), Environment(channel, noise, noise_variance)
    found = corruption.corrupt(clean, environment, cepstra, moments.taylor_moments)
    np.testing.assert_allclose(found.means[0], mean + channel + cepstra.matrix @ np.log1p(np.exp(gap)))
    np.testing.assert_allclose(
        found.variances[0], np.diag(jacobian * variance @ jacobian.T + rest * noise_variance @ rest.T)
    )


@pytest.mark.parametrize("speech_mean", [-8.0, 0.0, 8.0])
def test_pmc_matches_monte_carlo_at_small_variances(speech_mean):
    rng = np.random.default_rng(0)
    clean = Mixture(np.ones(1), np.array([[speech_mean, 1, 0, -1]]), np.array([[0.3, 0.2, 0.1, 0.2]]))
    environment = Environment(np.array([0.5, 0, 0, 0]), np.zeros(4), np.full(4, 0.1))
    speech = rng.normal(clean.means + environment.channel, np.sqrt(clean.variances), (200_000, 4))
    noisy = np.logaddexp(speech @ CEPSTRA.matrix, rng.normal(0, np.sqrt(0.1), (200_000, 4))) @ CEPSTRA.matrix.T
    found = corruption.combine_log_normals(clean, environment, CEPSTRA)
    np.testing.assert_allclose(found.means[0], noisy.mean(axis=0), atol=0.02)
    np.testing.assert_allclose(found.variances[0], noisy.var(axis=0), rtol=0.1)


@pytest.mark.parametrize(("method", "tolerance"), [("vps", 0.1), ("vts1", 0.2), ("vts0", 0.3), ("cdcn", 0.6)])
def test_a_known_noise_and_channel_are_recovered(method, tolerance):
    rng = np.random.default_rng(0)
    clean, channel, noise = prior(rng), np.array([1.0, 1.5, 0.5, 0.0]), np.array([0.5, -0.5, 1.0, 0.0])
    model = estimation.with_noise_codeword(clean, CEPSTRA) if method == "cdcn" else clean
    found = estimate(noisy_frames(rng, clean, 4000, channel, noise)[1], model, CEPSTRA, METHODS[method], 30)[
        -1
    ].environment
    np.testing.assert_allclose(CEPSTRA.inverse @ found.channel, channel, atol=tolerance)
    np.testing.assert_allclose(CEPSTRA.inverse @ found.noise_mean, noise, atol=tolerance)
    if method == "vps":
        np.testing.assert_allclose(found.noise_variance, 0.25, atol=0.05)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(5))
def test_the_likelihood_never_falls(method, seed):
    """Each fit's likelihood is worked out again here, from its Gaussians."""
    rng = np.random.default_rng(seed)
    clean = prior(rng)
    frames = noisy_frames(rng, clean, 200, rng.normal(0, 2, 4), rng.normal(0, 2, 4))[1]
    likelihoods = []
    for fit in estimate(frames, clean, CEPSTRA, METHODS[method], 10):
        terms = (frames[:, None] - fit.noisy.means) ** 2 / fit.noisy.variances + np.log(2 * np.pi * fit.noisy.variances)
        likelihoods.append(np.log(np.exp(-0.5 * terms.sum(axis=2)) @ clean.weights).mean())
    assert len(likelihoods) > 1 and (np.diff(likelihoods) > -1e-6).all()


@pytest.mark.parametrize("method", METHODS)
def test_compensated_features_are_nearer_the_clean_ones(method):
    rng = np.random.default_rng(0)
    speech, noisy = noisy_frames(rng, clean := prior(rng), 1000)
    estimated, _ = Compensator(clean, BANDS, method, 8, remove_channel=True)(noisy @ CEPSTRA.matrix)
    assert np.std(estimated - speech @ CEPSTRA.matrix) < 0.7 * np.std(noisy - speech)


DEGENERATE = {
    "one frame": np.ones((1, 4)),
    "digital silence": np.full((20, 4), -15.9),
    "very loud": np.arange(80.0).reshape(20, 4),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", DEGENERATE)
def test_degenerate_input_stays_finite(case):
    clean, frames = prior(np.random.default_rng(0)), DEGENERATE[case]
    for method in METHODS:
        assert np.isfinite(Compensator(clean, BANDS, method, 10, True)(frames)[0]).all()
    model = StateGaussians(clean.weights, np.tile(clean.means, 2), np.tile(1 / clean.variances, 2), np.array([0, 32]))
    for method in ("vts1", "vps", "pmc"):
        adapted = compensate_gaussians(model, np.ones(1), np.hstack([frames, 0 * frames]), CEPSTRA, method, 5)
        assert np.isfinite(adapted.log_constants()).all()


def test_noise_flattens_the_deltas_of_the_gaussians_that_it_masks():
    rng = np.random.default_rng(0)
    clean = prior(rng)
    model = StateGaussians(
        clean.weights, np.hstack([clean.means, np.ones((32, 4))]), np.full((32, 8), 1 / 0.3), np.array([0, 32])
    )
    frames = np.hstack([noisy_frames(rng, clean)[1], rng.normal(0, 0.3, (4000, 4))])
    adapted = compensate_gaussians(model, np.ones(1), frames, CEPSTRA, "vts1", 5)
    np.testing.assert_allclose(adapted.means[[0, -1], 4:], [[0] * 4, [1] * 4], atol=0.03)
    np.testing.assert_allclose(1 / adapted.precisions[[0, -1], 4:], [[0.12] * 4, [0.3] * 4], atol=0.02)
