import json
import shutil

import numpy as np
import pytest
import soundfile
from helpers import audio, refused, rows, small_data, steps, warble, write

SMALL = ["--speech-exemplars", 150, "--noise-exemplars", 60]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root = tmp_path_factory.mktemp("exemplars") / "a b"
    small_data(root / "clean", 3, 2)
    soundfile.write(write(root / "noise") / "hiss.flac", np.random.default_rng(0).normal(0, 0.1, 66000), 22050)
    steps("make-exemplars", "--nj", 1, *SMALL, root / "clean", root / "noise", root / "dict")
    steps("add-noise", "--noise", "white", "--snrs", 0, "--keep-ids", root / "clean", root / "noisy")
    return root


def test_noise_goes_whatever_the_jobs(made, tmp_path):
    steps("make-exemplars", "--nj", 3, *SMALL, made / "clean", made / "noise", tmp_path / "dict")
    assert (tmp_path / "dict/inputs.npy").read_bytes() == (made / "dict/inputs.npy").read_bytes()
    for nj in (1, 2):
        steps("enhance-exemplar", "--nj", nj, "--device", "cpu", made / "dict", made / "noisy", tmp_path / str(nj))
    clean, noisy, one, two = map(audio, (made / "clean", made / "noisy", tmp_path / "1", tmp_path / "2"))
    for key, speech in clean.items():
        assert np.array_equal(one[key], two[key]) and np.std(one[key] - speech) < 0.7 * np.std(noisy[key] - speech)


def test_a_long_recording_goes_in_blocks_and_noise_may_be_a_data_directory(made, tmp_path):
    steps("make-exemplars", "--space", "dft", *SMALL, made / "clean", made / "noisy", tmp_path / "dict")
    soundfile.write(tmp_path / "long.wav", warble(32), 16000)
    write(tmp_path / "in", wav_scp=f"a {tmp_path}/long.wav\n", utt2spk="a a\n")
    steps("enhance-exemplar", "--rounds", 3, tmp_path / "dict", tmp_path / "in", tmp_path / "out")
    assert len(rows(tmp_path / "out/diagnostics.tsv")) == 3 and len(audio(tmp_path / "out")["a"]) == 32 * 16000


def test_clear_refusals(made, tmp_path):
    assert "Lower --speech-exemplars" in refused("make-exemplars", made / "clean", made / "noise", tmp_path / "big")
    soundfile.write(tmp_path / "a.wav", warble(1, 8000), 8000)
    write(data := tmp_path / "in", wav_scp=f"a {tmp_path}/a.wav\n", utt2spk="a a\n")
    steps("enhance-exemplar", made / "dict", data, tmp_path / "narrow")
    enhanced, rate = soundfile.read(tmp_path / "narrow/wav/a.wav")
    assert (rate, len(enhanced)) == (8000, 8000) and np.corrcoef(enhanced, warble(1, 8000))[0, 1] > 0.9
    assert "--device gpu9" in refused("enhance-exemplar", "--device", "gpu9", made / "dict", data, tmp_path / "out")
    shutil.copytree(made / "dict", copy := tmp_path / "copy")
    np.save(copy / "sums.npy", np.array([print], object))
    assert "sums.npy is damaged" in refused("enhance-exemplar", copy, data, tmp_path / "out")
    (copy / "exemplars.json").write_text(json.dumps({"version": 2}))
    assert "later release" in refused("enhance-exemplar", copy, data, tmp_path / "out")
