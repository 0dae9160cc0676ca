"""Reading recordings in any format, and writing the 16-bit WAV that Kaldi reads."""

import struct
from functools import cached_property
from typing import IO, TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.channels import ChannelChoice, find_speech_channel
from steps_py.errors import UserError
from steps_py.kaldi.audio_limits import check_limits
from steps_py.kaldi.audio_streams import open_stream
from steps_py.kaldi.file_names import path_of, readable
from steps_py.kaldi.lossless_audio import FULL_SCALE as FULL_SCALE
from steps_py.kaldi.lossless_audio import LosslessAudio, open_lossless

if TYPE_CHECKING:
    from steps_py.kaldi.compressed_audio import DecodedAudio


class Recording:
    """An open entry of wav.scp, of which any part can be read in bounded memory.

    One that has lost some of its audio is refused. With `salvage` it gives what is left, and `damage` says so.
    """

    def __init__(self, location: str, salvage: bool = False) -> None:
        self.location = location
        self.name = location if location.endswith("|") else readable(path_of(location))
        try:
            with open_stream(location) as stream:
                self._audio = _open_audio(stream, is_pipe=location.endswith("|"))
        except UserError as error:
            raise UserError(f"{self.name} {error}") from None
        self.rate: int = self._audio.rate
        self.channels: int = self._audio.channels
        self.length: int = self._audio.length
        self.is_plain_wav: bool = self._audio.is_plain_wav
        self.is_slow_to_open = not isinstance(self._audio, LosslessAudio)
        self.damage: str | None = self._audio.damage
        try:
            if self.damage and not (salvage and self.length):
                raise UserError(self.damage)
            if not self.length:
                raise UserError("has no samples")
            check_limits(self.rate, self.length / self.rate)
        except UserError as error:
            self.close()
            raise UserError(f"{self.name} {error}") from None

    def read(self, first: int, last: int) -> Floats:
        """Samples of shape (channels, time), full scale being 1."""
        try:
            samples = self._audio.read(first, last)
        except UserError as error:
            raise UserError(f"{self.name} {error}") from None
        if not self.is_plain_wav and not np.isfinite(samples).all():
            raise UserError(f"{self.name} has samples that are not finite")
        return np.ascontiguousarray(samples.T)

    @cached_property
    def speech_channel(self) -> ChannelChoice:
        return find_speech_channel(self.read, self.length, self.rate)

    def close(self) -> None:
        self._audio.close()

    def __enter__(self) -> "Recording":
        return self

    def __exit__(self, *details: object) -> None:
        self.close()


def _open_audio(stream: IO[bytes], is_pipe: bool) -> "LosslessAudio | DecodedAudio":
    if lossless := open_lossless(stream, is_pipe):
        return lossless
    from steps_py.kaldi.compressed_audio import DecodedAudio

    return DecodedAudio(stream)


def to_pcm(samples: Floats) -> NDArray[np.int16]:
    return np.rint(samples * FULL_SCALE).clip(-FULL_SCALE, FULL_SCALE - 1).astype("<i2")


def check_fits_wav(name: str, length: int, channels: int) -> None:
    if 2 * channels * length > 0xFFFFFFFF - 36:
        raise UserError(f"{name} is too long for a 16-bit WAV file (4 GB); cut it, or lower its rate")


def wav_header(length: int, rate: int, channels: int = 1) -> bytes:
    check_fits_wav("it", length, channels)
    size = 2 * channels * length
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
