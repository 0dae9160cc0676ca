import json

import numpy as np
import pytest
import soundfile
from helpers import audio, refused, rows, small_data, steps, table, warble, write


def snr(clean, noisy):
    return 10 * np.log10(clean.var() / (noisy - clean).var())


@pytest.fixture
def segmented(tmp_path):
    soundfile.write(tmp_path / "r.wav", warble(6) + np.random.default_rng(0).normal(0, 0.02, 96000), 16000)
    tables = {
        "segments": "a/1 r 1 2\nb r 2.5 4\n",
        "utt2spk": "a/1 s\nb s\n",
        "text": "a/1 X\nb Y\n",
        "utt2env": "a/1 bus\nb car\n",
    }
    return write(tmp_path / "d", wav_scp=f"r {tmp_path}/r.wav\n", reco2dur="r 6\n", stm="r A s 1 2 X\n", **tables)


def test_noise_comes_at_the_snr_asked_for(tmp_path):
    data = small_data(tmp_path / "data")
    (tmp_path / "noise/street cars").mkdir(parents=True)
    soundfile.write(tmp_path / "noise/street cars/1.flac", np.random.default_rng(0).normal(0, 0.1, (3000, 2)), 44100)
    soundfile.write(tmp_path / "noise/fan.wav", np.random.default_rng(1).normal(0, 0.1, 50000), 8000)
    steps("add-noise", "--noise", tmp_path / "noise", "--snrs", "12.5,-3", "--copies", "all", data, tmp_path / "out")
    steps("validate-data", tmp_path / "out")
    clean, originals, wanted = audio(data), table(tmp_path / "out/utt2uniq"), table(tmp_path / "out/utt2snr")
    assert len(wanted) == 16 and set(table(tmp_path / "out/utt2noise").values()) == {"fan", "street_cars"}
    for key, noisy in audio(tmp_path / "out").items():
        assert snr(clean[originals[key]], noisy) == pytest.approx(float(wanted[key]), abs=0.05)


def test_only_the_seed_changes_the_noise(tmp_path):
    data = small_data(tmp_path / "data")
    outputs = []
    for name, words in (("a", ["--nj", 1]), ("b", ["--nj", 3]), ("c", ["--seed", 1])):
        steps("add-noise", "--keep-ids", "--colour-db", 6, *words, data, tmp_path / name)
        outputs.append(audio(tmp_path / name)["s1-u1"])
    assert np.array_equal(outputs[0], outputs[1]) and not np.array_equal(outputs[0], outputs[2])


def test_loud_mixtures_are_scaled_and_silence_is_refused(tmp_path):
    data = small_data(tmp_path / "data", 1, 1)
    steps("add-noise", "--noise", "white", "--snrs", -30, data, tmp_path / "out")
    [noisy] = audio(tmp_path / "out").values()
    assert (np.abs(noisy) > 0.999).sum() == 1 and float(rows(tmp_path / "out/diagnostics.tsv")[0]["output_gain_db"]) < 0
    soundfile.write(data / "s0-u0.wav", np.zeros(8000), 16000)
    assert "utterance s0-u0: it is silent" in refused("add-noise", data, tmp_path / "out")
    steps("denoise", data, tmp_path / "out")
    assert not audio(tmp_path / "out")["s0-u0"].any()


def test_output_has_one_file_for_each_utterance_and_no_trace_of_the_old_audio(segmented, tmp_path):
    steps("make-feats", segmented)
    steps("denoise", "--method", "ess", segmented, tmp_path / "out")
    steps("validate-data", tmp_path / "out")
    assert {key: len(samples) for key, samples in audio(tmp_path / "out").items()} == {"a/1": 16000, "b": 24000}
    assert not any(
        (tmp_path / "out" / name).exists() for name in ("segments", "feats.scp", "cmvn.scp", "reco2dur", "stm")
    )
    assert table(tmp_path / "out/utt2env") == table(segmented / "utt2env")
    assert [stage["name"] for stage in json.loads((tmp_path / "out/chain.json").read_text())["audio"]] == ["denoise"]


def test_whole_recordings_keep_their_segments(segmented, tmp_path):
    steps("denoise", "--whole-recordings", segmented, tmp_path / "out")
    steps("validate-data", tmp_path / "out")
    assert len(audio(tmp_path / "out")["r"]) == 96000
    assert all((tmp_path / "out" / name).read_text() == (segmented / name).read_text() for name in ("segments", "stm"))


def test_the_next_front_end_sees_the_processed_context(segmented, tmp_path):
    steps("denoise", "--gain-floor", 1, segmented, tmp_path / "copy")
    assert table(tmp_path / "copy/utt2context")["b"].startswith("8000 ")  # back to the end of the other utterance
    steps("denoise", tmp_path / "copy", tmp_path / "second")
    steps("denoise", segmented, tmp_path / "direct")
    np.testing.assert_allclose(audio(tmp_path / "second")["b"], audio(tmp_path / "direct")["b"], atol=2e-4)


def test_blocks_of_a_long_recording_join_seamlessly(tmp_path):
    data = small_data(tmp_path / "data", 1, 1, 130)
    steps("denoise", "--gain-floor", 1, data, tmp_path / "out")
    assert len(rows(tmp_path / "out/diagnostics.tsv")) == 3
    np.testing.assert_allclose(audio(tmp_path / "out")["s0-u0"], audio(data)["s0-u0"], atol=1e-4)


def test_ids_stay_text_in_a_spreadsheet(tmp_path):
    soundfile.write(tmp_path / "r.wav", warble(), 16000)
    steps("denoise", write(tmp_path / "d", wav_scp=f"=1+1 {tmp_path}/r.wav\n", utt2spk="=1+1 s\n"), tmp_path / "out")
    assert rows(tmp_path / "out/diagnostics.tsv")[0]["id"] == "'=1+1"
