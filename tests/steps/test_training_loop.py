"""The loop and the augmenter, used for something that is no hybrid: a denoiser of waveforms."""

import sys
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from helpers import command
from torch import nn

from steps_py.algorithms.arrays import seeded
from steps_py.algorithms.nnet.training import BatchLoss
from steps_py.algorithms.noise import power
from steps_py.errors import UserError
from steps_py.steps.frontend.noise_source import Noise
from steps_py.steps.training.augmenter import Augmenter
from steps_py.steps.training.loop import TrainingLoop
from steps_py.steps.training.options import LoopOptions, WaveformAugmentation
from steps_py.steps.training.processes import TrainingProcess

RATE = 2000


def tone(length, rng):
    return np.sin(2 * np.pi * rng.uniform(40, 60) * np.arange(length) / RATE).astype(np.float32)


def augmenter(**options):
    return Augmenter(WaveformAugmentation(clean_share=0, made_up_share=0, **options), RATE, [Noise("white")], [], tone)


@dataclass
class Waveforms:
    inputs: tuple
    clean: torch.Tensor


class NoisyTones:
    def __init__(self, interrupt_at=None):
        self.augmenter = augmenter(snrs=(0,))
        self.interrupt_at = interrupt_at
        self.steps = []

    def groups(self, epoch):
        return [4] * 10

    def training_batch(self, size, step):
        if step == self.interrupt_at:
            raise KeyboardInterrupt
        self.steps.append(step)
        return self.batch(size, seeded(step))

    def held_out_batches(self):
        yield self.batch(8, seeded("held out"))

    def batch(self, size, rng):
        audio = [self.augmenter(tone(200, rng), (0,), rng) for _ in range(size)]
        mixtures = torch.tensor(np.array([[one.mixture] for one in audio]))
        return Waveforms((mixtures,), torch.tensor(np.array([[one.speech] for one in audio])))


class SquaredError:
    def __call__(self, denoised, batch, share_done):
        errors = (denoised - batch.clean).square()
        return BatchLoss(errors.mean(), {"error": errors.sum().item()}, errors.numel())

    def merit(self, means, epoch):
        return -means["error"]


def denoiser_loop(checkpoint, batches, loss=None, **options):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Conv1d(1, 4, 15, padding="same"), nn.Dropout(0.05), nn.Conv1d(4, 1, 1))
    settings = {"epochs": 6, "learning_rate": 0.02, "precision": "float32"} | options
    process = TrainingProcess(torch.device("cpu"))
    return TrainingLoop(model, batches, loss or SquaredError(), LoopOptions(**settings), process, checkpoint)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    loop = denoiser_loop(tmp_path_factory.mktemp("denoiser") / "checkpoint", NoisyTones())
    loop.run(6)
    return loop


def test_a_denoiser_learns(finished):
    batch = NoisyTones().batch(8, seeded("test"))
    [mixtures] = batch.inputs
    error = (finished.best.eval()(mixtures) - batch.clean).square().mean()
    assert error < 0.25 * (mixtures - batch.clean).square().mean()
    assert list(finished.progress.curve[0]) == ["epoch", "seconds", "train_error", "held_out_error"]


def test_it_resumes_within_an_epoch_to_the_same_weights_and_figures(finished, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        denoiser_loop(tmp_path / "checkpoint", NoisyTones(interrupt_at=13), checkpoint_seconds=0).run(6)
    resumed = denoiser_loop(tmp_path / "checkpoint", NoisyTones())
    resumed.run(6)
    assert resumed.batches.steps == list(range(13, 60))
    torch.testing.assert_close(resumed.best.state_dict(), finished.best.state_dict(), rtol=0, atol=0)
    for ours, theirs in zip(resumed.progress.curve, finished.progress.curve, strict=True):
        assert ours | {"seconds": 0} == theirs | {"seconds": 0}


class BestAtFirst(SquaredError):
    def merit(self, means, epoch):
        return -epoch


def test_the_best_model_is_kept_when_patience_runs_out(tmp_path):
    loop = denoiser_loop(tmp_path / "whole", NoisyTones(), BestAtFirst(), patience=0)
    loop.run(6)
    after_one_epoch = denoiser_loop(tmp_path / "short", NoisyTones())
    after_one_epoch.run(1)
    assert loop.progress.epoch == 4
    torch.testing.assert_close(loop.best.state_dict(), after_one_epoch.best.state_dict(), rtol=0, atol=0)


def test_divergence_is_reported(tmp_path):
    with pytest.raises(UserError, match="Lower --learning-rate"):
        denoiser_loop(tmp_path / "checkpoint", NoisyTones(), learning_rate=1e30).run(6)


def test_an_augmented_waveform_has_the_length_and_the_snr_that_it_reports():
    augment = augmenter(snrs=(0, 20), reverb_share=1, microphone_share=1)
    length = 50 * RATE  # a noise may swell and fade, and has its level only over a long time
    for seed in range(5):
        audio = augment(tone(length, seeded(seed)), (0,), seeded(seed))
        noise = audio.mixture - audio.speech
        assert len(audio.mixture) == length and audio.condition.channel in range(3, 16, 2)
        snr = 10 * np.log10(audio.speech.var() / power(noise, RATE, above_hz=80))
        assert snr == pytest.approx(audio.condition.snr, abs=0.5)


def test_the_loop_knows_nothing_of_kaldi_or_hybrids():
    modules = command(sys.executable, "-c", "import sys, steps_py.steps.training.loop; print(*sys.modules)").split()
    assert "steps_py.steps.training.loop" in modules
    assert not [name for name in modules if name.startswith(("steps_py.kaldi", "steps_py.steps.nnet"))]
