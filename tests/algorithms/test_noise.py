import numpy as np
import pytest
from scipy import signal

from steps_py.algorithms.noise import GENERATORS, colour, power
from steps_py.steps.frontend.noise_source import GENERATED


def test_the_command_offers_every_generator():
    assert set(GENERATED) == set(GENERATORS)


@pytest.mark.parametrize(("name", "db_per_octave"), [("white", 0), ("pink", -3), ("brown", -6)])
def test_spectral_slopes(name, db_per_octave):
    hz, density = signal.welch(GENERATORS[name](160000, 16000, np.random.default_rng(0)), 16000)
    kept = (hz > 300) & (hz < 7000)
    assert np.polyfit(np.log2(hz[kept]), 10 * np.log10(density[kept]), 1)[0] == pytest.approx(db_per_octave, abs=0.2)


@pytest.mark.parametrize("name", GENERATORS)
@pytest.mark.parametrize("length", [2, 777])
def test_any_length(name, length):
    noise = GENERATORS[name](length, 8000, np.random.default_rng(0))
    assert noise.shape == (length,) and noise.std() > 0


@pytest.mark.parametrize("seed", range(5))
def test_colouring_stays_within_its_range_and_adds_no_delay(seed):
    response = colour(signal.unit_impulse(4001, "mid"), 16000, 6, np.random.default_rng(seed))
    gains = 20 * np.log10(np.abs(np.fft.rfft(response)))
    assert response.argmax() == 2000 and np.abs(gains).max() < 6.1 and np.ptp(gains) > 1


def test_power_leaves_out_the_offset_and_the_rumble():
    seconds = np.arange(16000) / 16000
    samples = 3 + np.sin(2 * np.pi * 1000 * seconds) + np.sin(2 * np.pi * 20 * seconds)
    assert power(samples, 16000) == pytest.approx(1.0)
    assert power(samples, 16000, 80) == pytest.approx(0.5, abs=0.01)
