import numpy as np
import pytest
from scipy import linalg, signal

from steps_py.algorithms.array import mixture, spatial, srp_mvdr
from steps_py.algorithms.array.beamform import beamform
from steps_py.algorithms.array.failures import find_failures
from steps_py.algorithms.array.rooms import play_talker, simulate_room
from steps_py.algorithms.array.settings import BeamformingOptions
from steps_py.algorithms.array.wpe import dereverberate
from steps_py.algorithms.arrays import Excerpt
from steps_py.steps.frontend.geometry_file import read_geometry

RATE, LEAD_IN = 16000, 12800
TABLET = read_geometry("chime3")
MICROPHONES = np.array(TABLET.microphones)
METHODS = ["mask-mvdr", "gev", "delay-sum", "srp-mvdr"]


def gaussian(rng, *shape):
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)).astype(np.complex64)


def in_free_field(source, position):
    """In free field, with equal gains and the mean travel time taken out."""
    distances = np.linalg.norm(MICROPHONES - position, axis=1)
    turns = np.outer((distances - distances.mean()) / 343, np.fft.rfftfreq(len(source), 1 / RATE))
    return np.fft.irfft(np.fft.rfft(source) * np.exp(-2j * np.pi * turns), len(source))


def scene(position=(0.11, -0.05, 0.35), noise=0.5, seed=0):
    """Bursts of noise for speech, one interferer, and the microphones' hiss."""
    rng, length = np.random.default_rng(seed), LEAD_IN + 2 * RATE
    speech = rng.normal(size=length) * (np.arange(length) > LEAD_IN) * (np.arange(length) % 8000 > 3000)
    mixed = in_free_field(speech, position) + noise * (
        in_free_field(rng.normal(size=length), (-2, 1, 0.5)) + 0.3 * rng.normal(size=(6, length))
    )
    return speech, (0.05 * mixed).astype(np.float32)


def run(samples, start=LEAD_IN, rate=RATE, geometry=TABLET, **settings):
    return beamform(Excerpt(samples, rate, start, samples.shape[1]), BeamformingOptions(**settings), geometry)


def snr_db(output, speech):
    """Any filter on the speech is forgiven."""
    coherence = signal.coherence(output, speech[-len(output) :], nperseg=512)[1][20:-5].mean()
    return 10 * np.log10(coherence / (1 - coherence))


@pytest.mark.parametrize(("method", "gain_db"), [("mask-mvdr", 10), ("gev", 10), ("srp-mvdr", 10), ("delay-sum", 5)])
@pytest.mark.parametrize("cut", [0, LEAD_IN])
def test_noise_is_reduced_with_and_without_context(method, gain_db, cut):
    speech, samples = scene()
    output, _ = run(samples[:, cut:], LEAD_IN - cut, method=method)
    assert snr_db(output, speech) > snr_db(samples[4, cut:], speech) + gain_db


@pytest.mark.parametrize("position", [(0.11, -0.05, 0.35), (-0.2, 0.14, 0.25), (0.09, 0.13, 0.15)])
def test_the_talker_is_found_to_within_the_grid(position):
    _, report = run(scene(position, 0.3)[1], method="srp-mvdr")
    assert [report[f"talker_{axis}_m"] for axis in "xyz"] == pytest.approx(position, abs=0.021)


def test_the_track_follows_a_talker_who_moves():
    rng = np.random.default_rng(0)
    samples = np.hstack([in_free_field(rng.normal(size=4096), (x, 0.01, 0.25)) for x in np.linspace(-0.2, 0.2, 12)])
    spectrum = spatial.ArraySpectrum.of(Excerpt(samples, RATE, 0, samples.shape[1]), spatial.Stft(1024, 512, "sine"))
    track = srp_mvdr.track_talker(spectrum, MICROPHONES, [0, 2, 3, 4, 5], TABLET.talker)
    np.testing.assert_allclose(track[4:-4, 0], np.linspace(-0.2, 0.2, len(track) - 8), atol=0.05)


def test_known_delays_are_found():
    _, report = run(scene(noise=0.3)[1], method="delay-sum")
    distances = np.linalg.norm(MICROPHONES - (0.11, -0.05, 0.35), axis=1)
    wanted = 1000 * (distances - distances[report["reference_microphone"] - 1]) / 343
    assert [report[f"delay_{number}_ms"] for number in range(1, 7)] == pytest.approx(wanted, abs=0.02)


def test_the_pseudo_spectrum_is_the_baselines():
    hz, rng = np.arange(1, 513) * RATE / 1024, np.random.default_rng(0)
    phases = np.exp(2j * np.pi * hz * 1e-4 + 1j * rng.normal(size=512))
    delays, alpha = np.linspace(-0.19, 0.19, 100) / 343, 10 * 343 / (16000 * 19)
    plain = (1 - np.tanh(alpha * np.abs(phases * np.exp(-2j * np.pi * np.outer(delays, hz)) - 1))).sum(axis=1)
    fast = srp_mvdr.pair_scores(phases[:, None], hz[0], 0.19)[:, 0]
    np.testing.assert_allclose(fast - fast.mean(), plain - plain.mean(), atol=0.01 * np.ptp(plain))


@pytest.mark.parametrize("channels", [2, 5])
def test_the_mixture_is_plain_em(channels):
    rng = np.random.default_rng(channels)
    spectrum = gaussian(rng, 3, channels, 80) + 2 * gaussian(rng, 3, channels, 1) * gaussian(rng, 3, 1, 80) * (
        np.arange(80) > 40
    )
    guess, silent = np.linspace(0.1, 0.9, 80), np.zeros(80, bool)
    unit = spectrum.astype(complex) / np.linalg.norm(spectrum, axis=1, keepdims=True)
    shares, forms = np.stack([np.tile(guess, (3, 1)), np.tile(1 - guess, (3, 1))]), np.ones((2, 3, 80))
    for _ in range(3):
        shapes = np.einsum("kft,fit,fjt->kfij", shares / forms, unit, unit.conj())
        shapes = shapes / np.einsum("kfii->kf", shapes)[..., None, None] + mixture.LOADING * np.eye(channels)
        forms = np.einsum("fit,kfij,fjt->kft", unit.conj(), np.linalg.inv(shapes), unit).real
        joint = shares.mean(axis=1, keepdims=True) / np.linalg.det(shapes).real[..., None] / forms**channels
        shares = joint / joint.sum(axis=0)
    np.testing.assert_allclose(mixture.speech_mask(spectrum, guess, silent, np.ones(3, bool), 3), shares[0], atol=5e-3)


def test_weights_against_their_definitions():
    rng = np.random.default_rng(0)
    speech, noise = (spatial.covariance(gaussian(rng, 1, 4, 30), np.ones(30)) for _ in range(2))
    [top], steering = spatial.principal_direction(speech, noise), gaussian(rng, 1, 4)
    ratio = (top.conj() @ speech[0] @ top) / (top.conj() @ noise[0] @ top)
    assert ratio.real == pytest.approx(linalg.eigvalsh(speech[0], noise[0])[-1], rel=1e-5)
    assert np.vdot(spatial.mvdr_weights(steering, noise), steering) == pytest.approx(1)


def test_wpe_removes_a_known_echo():
    rng = np.random.default_rng(0)
    dry = gaussian(rng, 4, 2, 1) * gaussian(rng, 4, 1, 1500) * rng.random(1500) ** 2 + 0.01 * gaussian(rng, 4, 2, 1500)
    wet = signal.lfilter([1], [1, 0, 0, 0, -0.6], dry).astype(np.complex64)
    assert np.linalg.norm(dereverberate(wet, 3) - dry) < 0.2 * np.linalg.norm(wet - dry)


FAULTS = {
    "dead": lambda samples, rng: 0 * samples,
    "unrelated": lambda samples, rng: rng.normal(0, samples.std(), len(samples)),
    "quiet": lambda samples, rng: 0.02 * samples,
    "loud": lambda samples, rng: (20 * samples).clip(-1, 1),
    "crackling": lambda samples, rng: samples + (rng.random(len(samples)) < 0.002) * rng.normal(size=len(samples)),
    "dropouts": lambda samples, rng: samples * (np.arange(len(samples)) % 8000 > 1500),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("channels", [3, 6])
def test_failed_microphones_are_found(fault, channels):
    samples = scene()[1][:channels]
    assert find_failures(samples, RATE) == {}
    samples[1] = FAULTS[fault](samples[1], np.random.default_rng(1))
    assert find_failures(samples, RATE) == {1: fault}


def test_a_loud_fault_does_not_cost_the_healthy_microphones():
    rng, samples = np.random.default_rng(0), scene()[1] * np.array([[1], [0.4], [1], [1], [0.5], [0.7]], np.float32)
    samples[2], samples[3] = rng.normal(0, 0.5, samples.shape[1]), rng.normal(0, 0.003, samples.shape[1])
    assert run(samples)[1]["microphones_used"] == "1 2 5 6"


DEGENERATE = {
    "silent": lambda x: 0 * x,
    "duplicated": lambda x: x[[0] * 6],
    "clipped": lambda x: np.sign(x),
    "constant": lambda x: 0 * x + 0.3,
    "padded with zeros": lambda x: x * (np.arange(x.shape[1]) > 0.8 * x.shape[1]),
    "one alive": lambda x: x * np.eye(6, 1, dtype=np.float32),
    "faint": lambda x: 1e-12 * x,
    "0.1 s": lambda x: x[:, :1600],
    "3 samples": lambda x: x[:, :3],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("case", DEGENERATE)
@pytest.mark.parametrize("careful", [True, False])
def test_degenerate_input_gives_finite_output(method, case, careful):
    samples = DEGENERATE[case](scene()[1][:, -8000:])
    output, _ = run(samples, 0, method=method, find_failures=careful, wpe=not careful)
    assert output.shape == samples.shape[1:] and np.abs(output).max() <= 10 * np.abs(samples).max()


@pytest.mark.parametrize(("channels", "rate"), [(2, 8000), (3, 44100), (32, 48000)])
@pytest.mark.parametrize("method", METHODS[:3])
def test_any_array_and_rate(channels, rate, method):
    rng = np.random.default_rng(0)
    speech = rng.normal(size=2 * rate) * (np.arange(2 * rate) % (rate // 2) > rate // 4)
    samples = np.array([np.roll(speech, c % 5) + 0.5 * rng.normal(size=2 * rate) for c in range(channels)], np.float32)
    output, report = run(samples, 0, rate, None, method=method)
    assert snr_db(output, speech) > snr_db(samples[0], speech) + 2 and not report["microphones_failed"]


def test_a_simulated_room_decays_as_asked_and_keeps_the_timing():
    room = simulate_room(TABLET, RATE, 0.3, 0.0, np.random.default_rng(0))
    decay = 10 * np.log10(np.cumsum(room.noises[0, 0, ::-1] ** 2)[::-1] / np.sum(room.noises[0, 0] ** 2) + 1e-20)
    assert 3 * (np.argmax(decay < -25) - np.argmax(decay < -5)) / RATE == pytest.approx(0.3, rel=0.5)
    click = play_talker(signal.unit_impulse(4000, 2000), room.talkers)
    assert np.abs(np.abs(click).argmax(axis=1) - 2000).max() < 15


@pytest.mark.parametrize("cut", [0, LEAD_IN])
def test_the_default_does_not_harm_speech_in_little_noise(cut):
    speech, samples = scene(noise=0.05)
    assert snr_db(run(samples[:, cut:], LEAD_IN - cut)[0], speech) > snr_db(samples[4, cut:], speech)
