import subprocess

import numpy as np
import pytest
import torch
from helpers import warble

from steps_py.algorithms.nnet import augment
from steps_py.algorithms.nnet.fbank import Fbank
from steps_py.kaldi.audio import to_pcm, wav_bytes
from steps_py.kaldi.binary import read_matrices
from steps_py.kaldi.programs import Pipeline, flags


@pytest.mark.parametrize(
    "fbank", [Fbank(), Fbank(8000, 20, 12, 23, 100, -200, 0.9, "hamming"), Fbank(window_type="blackman")]
)
def test_filter_banks_are_kaldis(fbank):
    samples = to_pcm(warble(0.5) + 0.05) / 32768
    command = ["compute-fbank-feats", "--dither=0", *flags(**vars(fbank)), "ark:-", "ark:-"]
    with Pipeline(command, feed=True, stdout=subprocess.PIPE) as kaldi:
        kaldi.stdin.write(b"a " + wav_bytes(samples, fbank.sample_frequency))
        kaldi.stdin.close()
        [(_, theirs)] = read_matrices(kaldi.stdout)
    np.testing.assert_allclose(fbank.energies(torch.tensor(samples).float(), fbank.bank()).log(), theirs, atol=5e-3)


def test_speed_moves_the_pitch_and_a_room_keeps_the_time():
    tone = np.sin(2 * np.pi * 1000 * np.arange(20000, dtype=np.float32) / 16000)
    assert np.abs(np.fft.rfft(augment.at_speed(tone, 1.2, 16000))).argmax() == 1200
    response = np.pad(augment.synthetic_response(16000, np.random.default_rng(0)), (300, 0))
    assert augment.reverberate(np.eye(1, 9000, 777)[0], response).argmax() == 777


@pytest.mark.parametrize("seed", range(10))
def test_varied_noise_has_unit_power_and_masks_leave_some(seed):
    rng = np.random.default_rng(seed)
    assert augment.vary_noise(rng.normal(0, 1e-3, 32000).astype("f4"), 16000, rng).var() == pytest.approx(1, abs=0.2)
    assert augment.mask_flags(1, 1, 4, rng).all() and 0.3 < augment.mask_flags(300, 40, 1, rng).mean() <= 1
