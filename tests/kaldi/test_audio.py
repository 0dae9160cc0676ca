import shlex
import shutil

import numpy as np
import pytest
import soundfile
from helpers import command, warble

from steps_py.errors import UserError
from steps_py.kaldi.audio import Recording, wav_bytes

SAMPLES = warble(0.5)
FORMATS = [
    ("WAV", "PCM_16"),
    ("WAV", "PCM_24"),
    ("WAV", "FLOAT"),
    ("WAVEX", "PCM_16"),
    ("FLAC", "PCM_24"),
    ("NIST", "PCM_16"),
]


def read(location):
    with Recording(str(location)) as recording:
        return recording.read(0, recording.length)[0]


@pytest.mark.parametrize(("kind", "subtype"), FORMATS)
@pytest.mark.parametrize("piped", [False, True])
def test_formats_are_read_and_their_truncation_is_noticed(tmp_path, kind, subtype, piped):
    path = tmp_path / "a b"
    location = f"cat {shlex.quote(str(path))} |" if piped else path
    soundfile.write(path, SAMPLES, 16000, subtype, format=kind)
    np.testing.assert_allclose(read(location), SAMPLES, atol=1e-4)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(UserError, match="truncated"):
        read(location)


@pytest.mark.parametrize("size", [b"\0\0\0\0", b"\xff\xff\xff\xff", b"\x00\xf0\xff\x7f"])
def test_streamed_headers_of_unknown_length(tmp_path, size):
    content = wav_bytes(SAMPLES, 16000)
    (tmp_path / "a.wav").write_bytes(content[:4] + size + content[8:40] + size + content[44:])
    for location in (tmp_path / "a.wav", f"cat {tmp_path}/a.wav |"):
        np.testing.assert_allclose(read(location), SAMPLES, atol=1e-4)


def test_an_entry_of_an_archive_that_kaldi_wrote(tmp_path):
    soundfile.write(tmp_path / "a.wav", SAMPLES, 16000)
    (tmp_path / "in.scp").write_text("a a.wav\nb a.wav\n")
    command("wav-copy", "scp:in.scp", f"ark,scp:{tmp_path}/w.ark,w.scp", cwd=tmp_path)
    np.testing.assert_allclose(read((tmp_path / "w.scp").read_text().split()[1]), SAMPLES, atol=1e-4)


@pytest.mark.skipif(not shutil.which("sox"), reason="needs sox")
def test_upstreams_speed_perturbation_pipe(tmp_path):
    soundfile.write(tmp_path / "a.wav", SAMPLES, 16000)
    assert len(read(f"cat {tmp_path}/a.wav | sox -t wav - -t wav - speed 0.9 |")) == pytest.approx(8000 / 0.9, abs=2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        (b"", "is empty"),
        (b"hello" * 100, "not audio"),
        (wav_bytes(np.zeros(0), 8000), "no samples"),
    ],
)
def test_unusable_files(tmp_path, content, message):
    if content is not None:
        (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read(tmp_path / "a.wav")


def test_a_failing_pipe_shows_what_it_said():
    with pytest.raises(UserError, match="status 3: no licence"):
        read("(echo no licence >&2; exit 3) | cat |")
