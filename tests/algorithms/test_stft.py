import numpy as np
import pytest

from steps_py.algorithms.stft import Stft


@pytest.mark.parametrize("stft", [Stft(512, 256, "hamming"), Stft(1024, 512, "sine"), Stft(1024, 256), Stft(400, 160)])
@pytest.mark.parametrize("length", [1, 2, 100, 512, 4097])
def test_synthesis_undoes_analysis(stft, length):
    samples = np.random.default_rng(length).normal(size=length).astype(np.float32)
    np.testing.assert_allclose(stft.synthesise(stft.analyse(samples), length), samples, atol=1e-5)


def test_a_frame_is_the_dft_of_the_samples_around_its_centre():
    stft, samples = Stft(64, 16), np.random.default_rng(0).normal(size=(2, 500))
    basis = np.exp(-2j * np.pi * np.outer(np.arange(64), np.arange(33)) / 64)
    np.testing.assert_allclose(stft.analyse(samples)[1, 10], samples[1, 128:192] * stft.window @ basis, atol=1e-5)


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 44100, 48000])
def test_frames_last_about_as_long_at_any_rate(rate):
    assert Stft.of_duration(rate, 32, 2).size / rate == pytest.approx(0.032, rel=0.15)
