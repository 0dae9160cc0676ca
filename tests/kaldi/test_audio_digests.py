import os
import shutil
import time

import pytest

from steps_py.jobs import file_digests
from steps_py.kaldi.audio_digests import AudioDigests
from steps_py.kaldi.sources import Source


def digest_of(location):
    return AudioDigests([Source("u", location)]).by_utterance()["u"][0]


@pytest.mark.parametrize(
    "location",
    [
        "take.wav",
        "cat take.wav|cat |",
        "cat <take.wav 2>errors |",
        "dd if=take.wav |",
        "cat $PWD/take.wav |",
        "cat ${HERE}/take.wav |",
        "cat ~/take.wav |",
        "cat ta*.wav |",
        "sh -c 'cat take.wav' |",
        "cat 'with space' |",
        "cd inner && cat ../take.wav |",
        "cat $(echo take).wav |",
        "name=take; cat $name.wav |",
        "bash play.sh |",
        "xargs cat <list |",
    ],
)
def test_any_change_of_the_audio_is_noticed(tmp_path, monkeypatch, location):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HERE", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "inner").mkdir()
    (tmp_path / "play.sh").write_text("cat take.wav\n" + "#" * 1000)
    (tmp_path / "list").write_text("take.wav\n")
    (tmp_path / "with space").symlink_to("take.wav")

    def record(byte):
        (tmp_path / "take.wav").write_bytes(byte * 2000)
        os.utime("take.wav", (0, 0))
        (tmp_path / "errors").write_text(str(time.time_ns()))
        return digest_of(location)

    first = record(b"a")
    assert record(b"b") != first == record(b"a")


def test_a_command_that_dithers_does_not_look_changed_every_time(tmp_path):
    (tmp_path / "take.wav").write_bytes(bytes(2000))
    location = f"cat {tmp_path}/take.wav; head -c 8 /dev/urandom |"
    assert digest_of(location) == digest_of(location)


def test_moved_audio_is_the_same_audio(tmp_path):
    (tmp_path / "a.wav").write_bytes(bytes(2000))
    shutil.copy(tmp_path / "a.wav", tmp_path / "b.wav")
    assert digest_of(f"{tmp_path}/a.wav") == digest_of(f"{tmp_path}/b.wav")


def test_audio_is_read_once(tmp_path, monkeypatch):
    paths = [tmp_path / f"{number}.wav" for number in range(600)]
    for path in paths:
        path.write_text(path.name * 100)
    time.sleep(0.05)  # files of the last few milliseconds are not remembered
    sources = [Source(path.name, f"cat {path} |" if path.name < "3" else str(path)) for path in paths]
    first = AudioDigests(sources).of_all()
    read = []
    monkeypatch.setattr(file_digests, "_read", read.append)
    assert AudioDigests(sources).of_all() == first and not read
    paths[7].touch()
    AudioDigests(sources).of_all()
    assert read == [str(paths[7])]


def test_a_cache_that_cannot_be_used_only_costs_time(tmp_path, monkeypatch):
    (tmp_path / "file").write_text("abc")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert file_digests.file_digests([tmp_path / "file", tmp_path])[0].startswith("ba7816bf8f01cfea")
