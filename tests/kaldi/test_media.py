"""What phones, recorders and video calls save."""

import struct
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from helpers import warble
from media import encode
from scipy.signal import correlate

from steps_py.errors import UserError
from steps_py.kaldi.audio import Recording, wav_bytes

SAMPLES = warble(1)


def read(path, salvage=False):
    with Recording(str(path), salvage) as recording:
        return recording.read(0, recording.length), recording.rate


def likeness(decoded, original):
    """The correlation at the best delay."""
    return correlate(decoded, original).max() / np.linalg.norm(decoded) / np.linalg.norm(original)


@pytest.mark.parametrize(
    ("container", "codec", "rate", "settings"),
    [
        ("mp3", "mp3", 44100, {}),
        ("mp3", "mp3", 44100, {"seekable": False, "variable_rate": True}),
        ("mp3", "mp3", 16000, {"seekable": False, "variable_rate": True, "options": {"id3v2_version": "0"}}),
        ("wav", "mp3", 22050, {}),
        ("ipod", "aac", 44100, {}),
        ("ipod", "alac", 48000, {}),
        ("adts", "aac", 32000, {}),
        ("mp4", "aac", 48000, {"video": True}),
        ("mp4", "aac", 48000, {"seekable": False, "options": {"movflags": "frag_keyframe+empty_moov"}}),
        ("mov", "pcm_s16le", 48000, {"video": True}),
        ("webm", "libopus", 48000, {"seekable": False}),
        ("ogg", "libopus", 48000, {}),
        ("3gp", "aac", 16000, {}),
        ("asf", "wmav2", 44100, {}),
        ("flac", "flac", 16000, {"seekable": False}),
        ("wav", "pcm_s24le", 48000, {"options": {"rf64": "always"}}),
        ("wav", "pcm_s24le", 48000, {"seekable": False, "options": {"rf64": "always"}}),
        ("aiff", "pcm_s16be", 16000, {"seekable": False}),
        ("caf", "pcm_s16be", 16000, {"seekable": False}),
    ],
)
def test_media_are_read_whole_whatever_their_extension(tmp_path, container, codec, rate, settings):
    # The quiet end takes few bits, so a length that is guessed from the first frames is too short.
    original = np.concatenate([warble(1.5, rate)[rate // 4 :], np.zeros(3 * rate // 4)])
    samples, found_rate = read(encode(tmp_path / "a.WAV", [original], rate, container, codec, **settings))
    assert found_rate == rate and len(samples) == 1
    assert -0.05 < samples.shape[1] / rate - 2 < 0.15
    assert likeness(samples[0], original) > 0.95


@pytest.mark.parametrize(("container", "codec", "second_rate"), [("mp3", "mp3", 32000), ("ogg", "libopus", 48000)])
def test_files_that_were_joined_are_read_to_the_end(tmp_path, container, codec, second_rate):
    first = encode(tmp_path / "a", [warble(1, 48000)], 48000, container, codec)
    second = encode(tmp_path / "b", [warble(2, second_rate)], second_rate, container, codec)
    first.write_bytes(first.read_bytes() + second.read_bytes())
    samples, rate = read(first)
    assert samples.shape[1] / rate == pytest.approx(3, abs=0.15)


def test_amr_keeps_its_pauses(tmp_path):
    speech, pause = b"\x3c" + bytes(range(31)), b"\x7c"  # frames of 20 ms
    (tmp_path / "a.amr").write_bytes(b"#!AMR\n" + 25 * speech + 50 * pause + 25 * speech)
    samples, rate = read(tmp_path / "a.amr")
    assert (rate, samples.shape) == (8000, (1, 16000))


def test_sound_tracks_become_channels(tmp_path):
    tracks = [np.zeros((2, 8000)), SAMPLES]
    samples, _ = read(encode(tmp_path / "a.mov", tracks, 16000, "mov", "pcm_s16le", video=True))
    np.testing.assert_allclose(samples, [np.zeros(16000), np.zeros(16000), SAMPLES], atol=1e-4)


def test_a_video_without_sound_says_so(tmp_path):
    with pytest.raises(UserError, match=r"a\.mp4 has no sound track"):
        read(encode(tmp_path / "a.mp4", [], 16000, "mp4", "aac", video=True))


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("other.wav", SAMPLES, 16000)
    (tmp_path / "a.mp3").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(UserError, match="not audio"):
        read("a.mp3")


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("size", [0, 1200, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_that_was_never_finished(tmp_path, subtype, size):
    path = tmp_path / "a.wav"
    soundfile.write(path, np.stack([SAMPLES, -SAMPLES], axis=1), 16000, subtype)
    content = bytearray(path.read_bytes())
    start = content.index(b"data") + 8
    struct.pack_into("<I", content, 4, min(size + start - 8, 0xFFFFFFFF))
    struct.pack_into("<I", content, start - 4, size)
    path.write_bytes(content + b"\x01")  # it died within a sample
    np.testing.assert_allclose(read(path)[0], [SAMPLES, -SAMPLES], atol=1e-4)


@pytest.mark.parametrize("tail", [b"LIST" + struct.pack("<I", 2000), b"ID3\x03\0\0\0\0"])
def test_tags_after_the_audio_are_not_audio(tmp_path, tail):
    (tmp_path / "a.wav").write_bytes(wav_bytes(SAMPLES, 16000) + tail + bytes(2000))
    np.testing.assert_allclose(read(tmp_path / "a.wav")[0][0], SAMPLES, atol=1e-4)


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [("wav", "pcm_s16le", {}), ("wav", "pcm_s16le", {"rf64": "always"}), ("mp3", "mp3", {})],
)
def test_a_file_that_was_cut_short_is_refused_or_salvaged(tmp_path, container, codec, options):
    path = encode(tmp_path / "a", [warble(4)], 16000, container, codec, options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UserError, match="truncated"):
        read(path)
    assert read(path, salvage=True)[0].shape[1] / 16000 == pytest.approx(2, abs=0.4)


def test_a_video_call_that_broke_off_is_salvaged(tmp_path):
    fragments = {"movflags": "empty_moov", "frag_duration": "1000000"}
    path = encode(tmp_path / "a.mp4", [warble(4)], 16000, "mp4", "aac", seekable=False, options=fragments)
    content = path.read_bytes()
    path.write_bytes(content[:-3000])
    with Recording(str(path), salvage=True) as recording:
        assert "truncated" in recording.damage and 3 <= recording.length / 16000 < 3.9


def test_headers_past_the_limits_are_refused(tmp_path):
    path = tmp_path / "a.wav"
    path.write_bytes(wav_bytes(SAMPLES, 1))
    with pytest.raises(UserError, match="rate of 1 Hz"):
        read(path)
    with path.open("wb") as sparse:
        sparse.write(wav_bytes(SAMPLES, 1000)[:40] + b"\xff" * 4)
        sparse.truncate(2 * 1000 * 25 * 3600)
    with pytest.raises(UserError, match="limit of 24 hours"):
        read(path)


def test_plain_wav_does_not_import_pyav(tmp_path):
    soundfile.write(tmp_path / "a.wav", SAMPLES, 16000)
    code = "import sys, steps_py.kaldi.audio as audio; audio.Recording('a.wav'); print('av' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path) == b"False\n"


def test_voicemail_in_gsm(tmp_path):
    soundfile.write(tmp_path / "message.wav", SAMPLES, 8000, "GSM610")
    samples, rate = read(tmp_path / "message.wav")
    assert rate == 8000
    assert likeness(samples[0], SAMPLES) > 0.9


def test_wav_files_that_were_joined_byte_by_byte(tmp_path):
    (tmp_path / "joined.wav").write_bytes(2 * wav_bytes(SAMPLES, 16000))
    samples, _ = read(tmp_path / "joined.wav")
    assert 2 * len(SAMPLES) <= samples.shape[1] < 2 * len(SAMPLES) + 32
    np.testing.assert_allclose(samples[0, -len(SAMPLES) :], SAMPLES, atol=1e-4)
