"""Reading recordings in any format, and writing the 16-bit WAV that Kaldi reads."""

import os
import re
import shlex
import shutil
import signal
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import IO

import numpy as np
import soundfile
from numpy.typing import NDArray

from steps_py.algorithms.arrays import Floats
from steps_py.errors import UserError
from steps_py.kaldi.programs import describe_exit, search_path
from steps_py.kaldi.tables import archive_of

FULL_SCALE = 32768
# Writers that cannot seek give a length of about 2 or 4 GB; sox's estimate for a pipe may be a little off.
_UNKNOWN_LENGTH = 0x7F000000
_SLACK_IN_PIPES = 1024


class Recording:
    """An open entry of wav.scp. Pipes go to a temporary file, so that any part can be read in bounded memory."""

    def __init__(self, location: str) -> None:
        self.location = location
        self._stream = _open(location)
        try:
            header = self._stream.read(1024)
            self._stream.seek(0)
            self._file = soundfile.SoundFile(os.dup(self._stream.fileno()))
        except soundfile.LibsndfileError as error:
            self._stream.close()
            cause = f"is not audio that can be read ({error.error_string})" if header else "is empty"
            raise UserError(f"{location} {cause}") from None
        self.rate: int = self._file.samplerate
        self.channels: int = self._file.channels
        self.length: int = self._file.frames
        self.is_plain_wav = (self._file.format, self._file.subtype) == ("WAV", "PCM_16")
        if problem := self._header_problem(header):
            self.close()
            raise UserError(f"{location} {problem}")

    def _header_problem(self, header: bytes) -> str | None:
        # libsndfile reads a truncated file without complaint, but notes the mismatch in its log.
        if sizes := re.search(r"^\s*(?:data|SSND) : (\d+) \(should be (\d+)\)", self._file.extra_info, re.MULTILINE):
            promised, present = int(sizes[1]), int(sizes[2])
            slack = _SLACK_IN_PIPES if self.location.endswith("|") else 1
            if present + slack < promised < _UNKNOWN_LENGTH:
                return f"is truncated: it has {present} of the {promised} bytes of audio that its header promises"
        count = re.search(rb"sample_count -i (\d+)", header) if header.startswith(b"NIST") else None
        if count and self.length * self.channels < int(count[1]):
            return f"is truncated: it has {self.length} of the {int(count[1])} samples that its header promises"
        return None if self.length else "has no samples"

    def read(self, first: int, last: int) -> Floats:
        """Samples of shape (channels, time), full scale being 1."""
        try:
            self._file.seek(first)
            if self.is_plain_wav:  # numpy converts several times as fast as libsndfile
                samples = self._file.read(last - first, dtype="int16", always_2d=True) * np.float32(1 / FULL_SCALE)
            else:
                samples = self._file.read(last - first, dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise UserError(f"{self.location} is truncated or damaged ({error.error_string})") from None
        if len(samples) < last - first:
            raise UserError(f"{self.location} is truncated: it ends before the length that its header promises")
        if not self.is_plain_wav and not np.isfinite(samples).all():
            raise UserError(f"{self.location} has samples that are not finite")
        return np.ascontiguousarray(samples.T)

    def close(self) -> None:
        self._file.close()
        self._stream.close()

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *details: object) -> None:
        self.close()


def _open(location: str) -> IO[bytes]:
    """An unbuffered, seekable file that libsndfile can read from its start."""
    if location.endswith("|"):
        return _with_known_length(_output_of(location[:-1]))
    try:
        if not Path(location).exists() and (archive := archive_of(location)) != location:
            return _archive_entry(archive, int(location.rpartition(":")[2]))
        stream = Path(location).open("rb", buffering=0)  # noqa: SIM115 - the recording closes it
    except (OSError, ValueError) as error:
        cause = "does not exist" if isinstance(error, FileNotFoundError) else f"cannot be opened ({error})"
        raise UserError(f"{location} {cause}") from None
    header = os.pread(stream.fileno(), 1024, 0)
    if header.startswith(b"NIST") and b"shorten" in header:
        stream.close()
        return _output_of(_shorten_decoder(location))
    return _with_known_length(stream)


def _temporary() -> IO[bytes]:
    return tempfile.TemporaryFile(buffering=0)


def _output_of(command: str) -> IO[bytes]:
    stream = _temporary()
    reply = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        stdin=subprocess.DEVNULL,
        stdout=stream,
        stderr=subprocess.PIPE,
        env=os.environ | {"PATH": search_path()},
    )
    if reply.returncode not in (0, 128 + signal.SIGPIPE):  # `trim` and the like stop reading early
        stream.close()
        said = " ".join(reply.stderr.decode(errors="replace").strip().splitlines()[-3:])
        raise UserError(f"`{command.strip()}` {describe_exit(reply.returncode)}: {said}")
    stream.seek(0)
    return stream


def _archive_entry(archive: str, offset: int) -> IO[bytes]:
    stream = _temporary()
    with Path(archive).open("rb") as source:
        source.seek(offset)
        header = source.read(8)
        stream.write(header + source.read(int.from_bytes(header[4:], "little")))
    stream.seek(0)
    return stream


def _with_known_length(stream: IO[bytes]) -> IO[bytes]:
    """Kaldi takes a WAV length of 0 to mean `until the end`; libsndfile needs another mark for that."""
    header = os.pread(stream.fileno(), 128, 0)
    position = header.find(b"data\0\0\0\0")
    if not header.startswith(b"RIFF") or position < 0:
        return stream
    with stream:
        copy = _temporary()
        shutil.copyfileobj(stream, copy)
    os.pwrite(copy.fileno(), b"\xff" * 4, position + 4)
    copy.seek(0)
    return copy


def _shorten_decoder(path: str) -> str:
    quoted = shlex.quote(str(Path(path).absolute()))
    for program, arguments in (("sph2pipe", f"-p -f wav {quoted}"), ("ffmpeg", f"-v error -i {quoted} -f wav -")):
        if shutil.which(program, path=search_path()):
            return f"{program} {arguments}"
    raise UserError(f"{path} is shorten-compressed SPHERE, which needs sph2pipe or ffmpeg on PATH")


def to_pcm(samples: Floats) -> NDArray[np.int16]:
    return np.rint(samples * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1).astype("<i2")


def wav_header(length: int, rate: int, channels: int = 1) -> bytes:
    size = 2 * channels * length
    if size > 0xFFFFFFFF - 36:
        raise UserError("it is too long for a WAV file (4 GB); cut it with a segments file")
    layout = struct.pack("<IHHIIHH", 16, 1, channels, rate, 2 * channels * rate, 2 * channels, 16)
    return b"RIFF" + struct.pack("<I", 36 + size) + b"WAVEfmt " + layout + b"data" + struct.pack("<I", size)


def open_ended_wav_header(rate: int) -> bytes:
    """To go before mono samples of any number; Kaldi and libsndfile then read to the end."""
    return b"RIFF" + b"\xff" * 4 + wav_header(0, rate)[8:-4] + b"\xff" * 4


def wav_bytes(samples: Floats, rate: int) -> bytes:
    """A 16-bit WAV file of samples shaped (time,) or (channels, time)."""
    return wav_header(samples.shape[-1], rate, len(np.atleast_2d(samples))) + to_pcm(samples).T.tobytes()


def resample(samples: Floats, rate: int, new_rate: int) -> Floats:
    if rate == new_rate:
        return samples
    import soxr

    return np.asarray(soxr.resample(samples.T, rate, new_rate)).T
