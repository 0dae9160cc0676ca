"""Speech in one channel only, other sampling rates, and warp factors."""

import numpy as np
import pytest
import soundfile
from helpers import audio, small_data, warble, write
from kaldi_matrices import features, matrices
from media import encode

from steps_py.algorithms.array.settings import BeamformingOptions
from steps_py.algorithms.arrays import Excerpt
from steps_py.algorithms.channels import ChannelChoice, find_speech_channel, speech_channel
from steps_py.errors import UserError
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.datadir import DataDir
from steps_py.recognition.features.options import FeatureOptions
from steps_py.recognition.front_ends.denoise import Denoiser
from steps_py.recognition.front_ends.other_rate import process_at_rate
from steps_py.steps.data.features import make_feats
from steps_py.steps.frontend.beamform import Beamformer
from steps_py.steps.frontend.driver import Reading, enhance
from steps_py.steps.frontend.noise_source import find_noises


def without_speech(kind, length, rate):
    rng = np.random.default_rng(1)
    time_axis = np.arange(length) / rate
    return {
        "silence": np.zeros(length),
        "offset": np.full(length, 0.2),
        "hiss": rng.normal(0, 1e-3, length),
        "loud hiss": rng.normal(0, 0.2, length),
        "rumble": np.cumsum(rng.normal(0, 1e-3, length)),
        "hum": 0.5 * np.sin(2 * np.pi * 50.1 * time_axis),
        "buzz": 0.3 * np.sign(np.sin(2 * np.pi * 59.9 * time_axis)),
        "click": rng.normal(0, 1e-3, length) + (np.arange(length) == rate // 4),
    }[kind]


@pytest.mark.parametrize("kind", ["silence", "offset", "hiss", "loud hiss", "rumble", "hum", "buzz", "click"])
@pytest.mark.parametrize("rate", [8000, 44100])
def test_speech_is_found_in_either_channel(kind, rate):
    speech = warble(2, rate)
    other = without_speech(kind, len(speech), rate)
    assert speech_channel([np.stack([other, speech])], rate) == ChannelChoice(1, is_clear=True)
    assert speech_channel([np.stack([speech, other])], rate) == ChannelChoice(0, is_clear=True)


def test_choices_among_channels_that_may_all_have_speech():
    speech, other = warble(2), warble(2, seed=1)
    hiss = without_speech("hiss", len(speech), 16000)
    for channels, choice in (
        ([speech, speech], ChannelChoice(0, is_clear=True)),
        ([0.2 * other, speech], ChannelChoice(0, is_clear=False)),
        ([0.003 * speech, speech], ChannelChoice(1, is_clear=False)),
        ([hiss, other, speech], ChannelChoice(1, is_clear=False)),
        ([hiss, hiss[::-1]], ChannelChoice(0, is_clear=False)),
        ([hiss[:100], speech[:100]], ChannelChoice(0, is_clear=False)),
    ):
        assert speech_channel([np.stack(channels)], 16000) == choice


def test_speech_that_starts_late_in_a_long_recording_is_found():
    samples = np.zeros((2, 600 * 4000), np.float32)
    samples[1, -20 * 4000 :] = warble(20, 4000)
    assert find_speech_channel(lambda first, last: samples[:, first:last], samples.shape[1], 4000).channel == 1


def test_steps_choose_once_for_a_recording_unless_told(tmp_path, capsys):
    speech = np.concatenate([warble(1), np.zeros(16000)])
    hiss = without_speech("hiss", len(speech), 16000)
    soundfile.write(tmp_path / "stereo.wav", np.stack([hiss, speech], axis=1), 16000)
    tables = {"wav_scp": f"r {tmp_path}/stereo.wav\n", "utt2spk": "a s\nb s\nc s\n"}
    data = write(tmp_path / "data", segments="a r 0 1\nb r 1 2\nc r 0 1 0\n", **tables)
    unchanged = Denoiser(gain_floor=1)
    enhance(DataDir(data), tmp_path / "found", unchanged, Reading(), Jobs(1))
    enhance(DataDir(data), tmp_path / "told", unchanged, Reading(channel=0), Jobs(1))
    found = audio(tmp_path / "found")
    np.testing.assert_allclose([found[key] for key in "abc"], [speech[:16000], speech[16000:], hiss[:16000]], atol=1e-4)
    np.testing.assert_allclose(audio(tmp_path / "told")["a"], hiss[:16000], atol=1e-4)
    make_feats(data, FeatureOptions(), Jobs(1))
    energies = {key: matrix[:, 0].max() for key, matrix in features(data).items()}
    assert energies["a"] > energies["c"] + 5 > energies["b"] + 10
    assert "several channels" not in capsys.readouterr().err

    soundfile.write(tmp_path / "stereo.wav", np.stack([warble(2, seed=1), speech], axis=1), 16000)
    make_feats(data, FeatureOptions(), Jobs(1))
    assert "was used (--channel): a, b\n" in capsys.readouterr().err


@pytest.mark.parametrize("rate", [8000, 11025, 44100, 96000])
def test_a_method_of_one_rate_keeps_the_length_and_timing_of_any(rate):
    def halve(excerpt):
        assert excerpt.rate == 16000 and abs(excerpt.start - 1600) <= 1
        return excerpt.samples[0] / 2, {}

    for length in range(rate // 2, rate // 2 + 7):
        tone = np.sin(2 * np.pi * 440 * np.arange(length) / rate) * np.hanning(length)
        output, _ = process_at_rate(halve, Excerpt(tone[None], rate, rate // 10, length), 16000)
        np.testing.assert_allclose(output, tone / 2, atol=1e-4)


@pytest.mark.parametrize("rate", [8000, 11025, 44100])
@pytest.mark.parametrize(
    "front_end",
    [
        *(Denoiser(method) for method in ("wiener", "logmmse", "ss")),
        *(Beamformer(BeamformingOptions(method=method), None) for method in ("delay-sum", "mask-mvdr")),
    ],
    ids=["wiener", "logmmse", "ss", "delay-sum", "mask-mvdr"],
)
def test_front_ends_lower_the_noise_at_any_rate(front_end, rate):
    rng = np.random.default_rng(0)
    speech = warble(1, rate)
    noisy = (speech + rng.normal(0, 0.02, (3, rate))).astype(np.float32)
    output, _ = front_end.process(Excerpt(noisy, rate, 0, rate), rng)
    assert np.corrcoef(output, speech)[0, 1] > np.corrcoef(noisy[0], speech)[0, 1]


def test_noise_is_drawn_from_compressed_files_as_from_plain_ones(tmp_path):
    encode(tmp_path / "alac/fan.m4a", [warble(1)], 16000, "ipod", "alac")
    encode(tmp_path / "plain/fan.wav", [warble(1)], 16000, "wav", "pcm_s24le")
    [compressed], [plain] = (find_noises(str(tmp_path / name)) for name in ("alac", "plain"))
    for seed in range(3):
        drawn = [noise.draw(4000, 16000, np.random.default_rng(seed)) for noise in (compressed, plain)]
        np.testing.assert_allclose(*drawn, atol=1e-4)


def test_warp_factors_give_kaldis_features(tmp_path, monkeypatch):
    data = small_data(tmp_path / "data", seconds=0.3)
    monkeypatch.chdir(data)

    def check(options, *kaldi_options):
        make_feats(data, options, Jobs(1))
        wanted = matrices("compute-mfcc-feats", "--dither=0", *kaldi_options, "scp:wav.scp")
        np.testing.assert_allclose(list(features(data).values()), list(wanted.values()), atol=1e-4)

    exact = FeatureOptions(dither=0, compress=False)
    write(data, utt2warp="s0-u0 0.9\ns0-u1 1\ns1-u0 1.1\ns1-u1 1.2\n")
    check(exact, "--vtln-map=ark:utt2warp")
    write(data, spk2warp="s0 1.15\ns1 0.85\n")
    by_speaker = ["--vtln-map=ark:spk2warp", "--utt2spk=ark:utt2spk"]
    check(exact, *by_speaker)
    check(FeatureOptions(dither=0, compress=False, vtln_high=-1000), "--vtln-high=-1000", *by_speaker)
    with pytest.raises(UserError, match="asks for VTLN"):
        make_feats(data, FeatureOptions(type="msg"), Jobs(1))
    for content, message in (("s0 1.15\n", "no entry for s1"), ("s0 1\ns1 nan\n", "factor of s1")):
        write(data, spk2warp=content)
        with pytest.raises(UserError, match=message):
            make_feats(data, exact, Jobs(1))
