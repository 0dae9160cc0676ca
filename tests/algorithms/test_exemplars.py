from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import warble
from plain_exemplars import plain_solver

from steps_py.algorithms.arrays import Excerpt
from steps_py.algorithms.exemplars.dictionary import couple
from steps_py.algorithms.exemplars.enhance import enhance
from steps_py.algorithms.exemplars.own_noise import noise_frames
from steps_py.algorithms.exemplars.settings import ExemplarOptions
from steps_py.algorithms.exemplars.solver import solve
from steps_py.algorithms.exemplars.spaces import exemplar_stft, input_frames, modulation_spectrogram, windows
from steps_py.algorithms.noise import GENERATORS

RATE, FRAMES, DEFAULTS = 8000, 8, ExemplarOptions()


def noise(kind, seconds, seed):
    samples = GENERATORS[kind](round(seconds * RATE), RATE, np.random.default_rng(seed))
    return (0.06 * samples / samples.std()).astype(np.float32)


def voice(seconds, seed):
    return warble(seconds, RATE, seed).astype(np.float32)


def exemplars(space, samples, step):
    magnitudes = np.abs(exemplar_stft(RATE).analyse(samples))
    inputs, outputs = (windows(x, FRAMES)[::step] for x in (input_frames(space, samples, magnitudes, RATE), magnitudes))
    loud = outputs.sum(axis=1) > 0.3 * outputs.sum(axis=1).max()
    return inputs[loud], outputs[loud]


@pytest.fixture(scope="module", params=["mel", "dft", "ms"])
def dictionary(request):
    space = request.param
    parts = [*(exemplars(space, voice(1, seed), 3) for seed in range(8)), exemplars(space, noise("pink", 3, 0), 3)]
    inputs, outputs = (np.concatenate(side) for side in zip(*parts, strict=True))
    return couple(space, FRAMES, len(inputs) - len(parts[-1][0]), inputs, None if space == "dft" else outputs)


def whole(samples):
    return Excerpt(samples[None], RATE, 0, len(samples))


def sdr(clean, output):
    return 10 * np.log10(np.sum(clean**2) / (np.sum((clean - output) ** 2) + 1e-20))


@pytest.mark.parametrize("adaptive", [False, True])
def test_as_good_as_the_plain_solver(dictionary, adaptive):
    clean, options = voice(1, 0), replace(DEFAULTS, adaptive=adaptive)
    noisy = whole(clean + noise("pink", 1, 1))
    (ours, row), (plain, plain_row) = (enhance(noisy, dictionary, options, s) for s in (solve, plain_solver(200)))
    assert row["objective"] < 1.03 * plain_row["objective"]
    assert sdr(clean, ours) > max(sdr(clean, plain) - 0.5, sdr(clean, noisy.samples[0]) + 3)
    assert row["adaptive_atoms"] == 4 * adaptive  # the ceiling of 0.03 x 101 frames


def test_known_weights_are_found(dictionary):
    chosen, weights = torch.tensor([3, len(dictionary.inputs) - 2]), torch.tensor([5.0, 2.0])
    observed, nothing = (weights @ dictionary.inputs[chosen])[None] + 1e-9, dictionary.inputs[:0]
    found = solve(observed, dictionary, 0 * dictionary.sums, nothing, nothing[:, 0], 0, 60)
    assert (found.weights[0] @ dictionary.inputs[found.chosen[0]] - observed[0]).norm() < 0.05 * observed.norm()
    assert found.weights[found.chosen >= dictionary.speech_atoms].sum() == pytest.approx(2, abs=0.2)


def test_output_atoms_stay_coupled():
    inputs = np.random.default_rng(0).gamma(2, size=(30, 6)).astype(np.float32) * np.arange(1, 31, dtype="f4")[:, None]
    made = couple("mel", 2, 20, inputs.copy(), 3 * inputs)
    np.testing.assert_allclose(made.outputs * made.band_scales.repeat(2), 3 * made.inputs, rtol=1e-5)
    np.testing.assert_allclose(made.inputs.norm(dim=1), 1, rtol=1e-5)


def test_clean_speech_passes_and_level_does_not_matter(dictionary):
    clean = voice(1, 1)
    output, _ = enhance(whole(clean), dictionary, DEFAULTS)
    assert sdr(clean, output) > 15
    assert sdr(output, enhance(whole(clean / 1024), dictionary, DEFAULTS)[0] * 1024) > 40


def test_unseen_noise_is_learned_from_the_context(dictionary):
    clean = np.pad(voice(1, 2), (RATE // 2, 0))
    excerpt = Excerpt((clean + noise("hum", 1.5, 3))[None], RATE, RATE // 2, len(clean))
    deaf, sniffing = (enhance(excerpt, dictionary, ExemplarOptions(False, sniff=s))[0] for s in (False, True))
    assert sdr(clean, sniffing) > sdr(clean, deaf) + 1


def test_the_talk_around_a_block_is_not_taken_for_noise():
    levels, block = np.ones(300), Excerpt(np.zeros((1, 24000)), RATE, 8000, 16000, context_is_noise=False)
    assert 80 < noise_frames(levels, FRAMES, block, 80).min() < noise_frames(levels, FRAMES, block, 80).max() < 210
    assert noise_frames(levels, FRAMES, replace(block, context_is_noise=True), 80).min() == 0


@pytest.mark.parametrize("samples", [np.zeros(900), np.ones(900), np.array([0.5]), np.eye(1, 4000, 2000)[0]])
@pytest.mark.parametrize("hop", [1, 50])
def test_degenerate_input_stays_finite(dictionary, samples, hop):
    output, row = enhance(whole(samples.astype(np.float32)), dictionary, replace(DEFAULTS, window_hop=hop))
    assert output.shape == samples.shape and np.isfinite(output).all() and np.isfinite(row["objective"])


def test_modulation_spectrogram_finds_carrier_rate_and_time():
    time = np.arange(RATE) / RATE
    tone = np.sin(2 * np.pi * 1000 * time) * (1 + np.cos(2 * np.pi * 31.25 * time))
    middle = modulation_spectrogram(tone.astype(np.float32), RATE, 101)[50].reshape(40, 5)
    steady = modulation_spectrogram(np.sin(2 * np.pi * 1000 * time).astype(np.float32), RATE, 101)[50].reshape(40, 5)
    assert middle[:, 0].argmax() == 21 and middle[21, 2] > 10 * steady[21, 2]  # bin 2 is at 31.25 Hz
    assert modulation_spectrogram(np.eye(1, RATE, 2400, np.float32)[0], RATE, 101).sum(axis=1).argmax() == 30
