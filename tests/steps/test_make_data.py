"""Folders of recordings as users have them."""

import os
import unicodedata

import numpy as np
import pytest
import soundfile
from helpers import audio, command, refused, steps, table, warble
from media import encode

from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.audio import resample, wav_bytes
from steps_py.kaldi.audio_folder import scan_audio_folder
from steps_py.steps.data.convert import convert_audio
from steps_py.steps.data.make_data import MakeDataOptions, make_data

SAMPLES = warble(0.5)
LEGACY_NAME = os.fsdecode("čtyři".encode("cp1250"))


def record(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(wav_bytes(SAMPLES, 16000))
    return folder


def decomposed(name):
    return unicodedata.normalize("NFD", name)


def test_unreadable_files_are_named_on_every_run_and_the_rest_is_published(tmp_path):
    folder = record(tmp_path / "audio", "s/A.WAV", "s/.hidden.wav", "s/._A.WAV", "s/take.dat")
    encode(folder / "s/phone.M4A", [warble(0.5, 44100)], 44100, "ipod", "aac")
    (folder / "s/cut.wav").write_bytes(wav_bytes(SAMPLES, 16000)[: 44 + 8000])
    (folder / "t").mkdir()
    (folder / "t/broken.m4a").write_bytes(b"\0\0\0\x20ftypM4A ")
    (folder / "t/gone.wav").symlink_to("nowhere")
    for name, words in {"s/A.TXT": "ONE", "s/PHONE.txt": "TWO", "s/cut.wav.txt": "SIX", "t/broken.lab": "X"}.items():
        (folder / name).write_text(words)
    first, second = (refused("make-data", "--nj", 1, folder, tmp_path / "out") for _ in range(2))
    assert "cut.wav is truncated" in first and "up to date" in second
    for output in (first, second):
        assert "1 file(s) that cannot be read" in output and "broken.m4a is not audio" in output
        assert "gone.wav is a broken link" in output
        assert "left out 2 file(s)" in output and ".hidden.wav" in output and "take.dat" in output
    assert table(tmp_path / "out/text") == {"s-A": "ONE", "s-phone": "TWO", "s-cut": "SIX"}
    assert table(tmp_path / "out/utt2dur")["s-cut"] == "0.25"
    steps("validate-data", "--nj", 1, tmp_path / "out")


def test_names_of_any_spelling_and_encoding(tmp_path):
    names = [LEGACY_NAME, decomposed("žluť"), "a b", "a_b", "pipe|", "10:30", "x" * 240]
    folder = record(tmp_path / "audio", *(f"s/{name}.wav" for name in names))
    spelt = ["čtyři", "žluť", "a b", "s\\A_B.wav", "pipe|", "./s/10:30", "x" * 240]
    (tmp_path / "words").write_text("".join(f"{name}\tW{n}\n" for n, name in enumerate(spelt)))
    make_data(folder, tmp_path / "words", tmp_path / "out", MakeDataOptions(), Jobs(1))
    assert table(tmp_path / "out/text") == {
        "s-_xe8ty_xf8i": "W0",
        "s-žluť": "W1",
        "s-a_b_48c9cec6": "W2",
        "s-a_b": "W3",
        "s-pipe_": "W4",
        "s-10_30": "W5",
        f"s-{'x' * 240}": "W6",
    }
    make_data(
        record(tmp_path / "other", "a.wav", "line\nbreak.wav"), None, tmp_path / "out2", MakeDataOptions(), Jobs(1)
    )
    for out, count in ((tmp_path / "out", 7), (tmp_path / "out2", 2)):
        np.testing.assert_allclose(list(audio(out).values()), [SAMPLES] * count, atol=1e-4)
        assert f"for {count} audio files" in command("wav-to-duration", f"scp:{out}/wav.scp", "ark:/dev/null")


def test_different_folders_are_different_speakers(tmp_path):
    names = ["रमा", "रमी", "Ann Lee", "Ann-Lee", "Ann_Lee", "ann_lee", "René", decomposed("René"), "Renè", "😀", "😎"]
    folder = record(tmp_path / "audio", *(f"{name}/1.wav" for name in names), "O'Neil/1.wav")
    make_data(folder, None, tmp_path / "out", MakeDataOptions(), Jobs(1))
    speakers = table(tmp_path / "out/spk2utt")
    assert len(speakers) == 12 and {"रमा", "Ann_Lee", "ann_lee", "René", "O_Neil"} <= set(speakers)
    assert table(tmp_path / "out/wav.scp")["Ann_Lee-1"] == str(folder / "Ann_Lee/1.wav")
    steps("validate-data", "--no-text", "--no-wav", tmp_path / "out")


def test_links_do_not_multiply_a_corpus(tmp_path):
    folder = record(tmp_path / "audio", "s/z.wav")
    record(tmp_path, "elsewhere/b.wav", "unrelated/c.wav")
    links = {"s/up": "..", "s/top": "../..", "a": "s", "s/a.wav": "z.wav", "t": "../elsewhere", "u": "../elsewhere"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    (folder / "s/self").symlink_to("self")
    found = scan_audio_folder(folder)
    assert found.recordings == [folder / "s/z.wav", folder / "t/b.wav"]
    assert set(found.repeats) == {folder / name for name in links if name != "t"}
    assert len(found.unreadable) == 1


def test_a_long_loud_copy_is_resampled_without_seams_and_scaled_down(tmp_path):
    loud = np.stack([warble(14, 44100), -warble(14, 44100)]).astype(np.float32) * 10
    soundfile.write(tmp_path / "a.wav", loud.T, 44100, "FLOAT")
    converted = convert_audio(tmp_path, {"a": str(tmp_path / "a.wav")}, 16000)
    wanted = resample(loud, 44100, 16000)
    assert converted.seconds == {"a": pytest.approx(14)}
    np.testing.assert_allclose(soundfile.read(tmp_path / "wav/a.wav")[0].T, wanted / np.abs(wanted).max(), atol=1e-4)


def test_copies_are_not_taken_for_recordings_and_follow_a_move(tmp_path):
    folder = tmp_path / "first"
    encode(folder / "a.mp3", [SAMPLES], 16000, "mp3", "mp3")
    for _ in range(2):
        make_data(folder, None, folder / "data", MakeDataOptions(), Jobs(1))
        assert table(folder / "data/wav.scp") == {"a": str(folder / "data/wav/a.wav")}
    moved = (folder / "data").rename(tmp_path / "moved")
    make_data(folder, None, moved, MakeDataOptions(), Jobs(1))
    assert table(moved / "wav.scp") == {"a": str(moved / "wav/a.wav")}
