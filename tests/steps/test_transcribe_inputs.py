"""transcribe on files as users have them."""

import os
from pathlib import Path

import numpy as np
import soundfile
from helpers import refused, steps, table
from media import encode

from steps_py.kaldi.audio import resample
from steps_py.steps.system.audio_inputs import find_recordings


def test_every_file_gets_an_id_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["d/my file.wav", "d/sub/b.mp3", "d/a.wav", "d/a.m4a", "d/x y.wav", "d/x_y.wav", os.fsdecode(b"\xe8.wav")]
    for name in names:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    files, problems = find_recordings([Path("d"), Path(names[-1]), tmp_path / "d/my file.wav", Path("gone.wav")])
    assert sorted(map(str, files.values())) == sorted(names) and problems == ["gone.wav is missing"]
    assert {"my_file", "sub/b", "d/a.wav", "d/a.m4a", "d/x_y.wav", "\\xe8"} < set(files)


def test_a_batch_is_done_but_for_its_unreadable_files(digits, tmp_path):
    steps("pack", digits / "sat/decode_test", tmp_path / "system")
    key, path = next(iter(table(digits / "test_clean/wav.scp").items()))
    spoken = table(digits / "test_clean/text")[key]
    samples, rate = soundfile.read(path)
    folder = tmp_path / "audio"
    encode(folder / "video.MP4", [resample(samples, rate, 44100)], 44100, "mp4", "aac", video=True)
    stereo = np.stack([np.random.default_rng(0).normal(0, 0.01, len(samples)), samples], axis=1)
    soundfile.write(folder / "right.wav", stereo, rate)
    soundfile.write(os.fsencode(folder) + b"/\xe8.wav", samples, rate)
    soundfile.write(folder / "blip.wav", samples[:100], rate)
    (folder / "broken.mp3").write_text("no audio")
    output = refused("transcribe", "--nj", 1, tmp_path / "system", folder)
    assert all(f"{name} {spoken}\n" in output for name in ("video", "right", "\\xe8"))
    assert "3 transcribed, 2 left out" in output and "broken.mp3 is not audio" in output and "blip: it is" in output
    assert spoken not in steps("transcribe", "--nj", 1, "--channel", 0, tmp_path / "system", folder / "right.wav")
