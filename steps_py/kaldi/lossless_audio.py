"""Audio that libsndfile reads in place and to its true length: finished WAV, FLAC, SPHERE, AIFF and the like.

Errors go on from the recording's name, which `Recording` puts before them.
"""

import os
import re
from typing import IO

import numpy as np
import soundfile

from steps_py.algorithms.arrays import Floats
from steps_py.errors import UserError
from steps_py.kaldi.wav_sizes import WavSizes, read_wav_sizes

FULL_SCALE = 32768
# libsndfile opens MP3 and Ogg too, but stops early in an MP3 without a Xing frame and in a chained Ogg file.
_LOSSY_STARTS = (b"ID3", b"\xff", b"OggS")
_UNKNOWN_FRAMES = 2**63 - 1
# Writers that cannot seek give a length of about 2 or 4 GB; sox's estimate for a pipe may be a little off.
_UNKNOWN_BYTES = 0x7F000000
_SLACK_IN_PIPES = 1024


class LosslessAudio:
    def __init__(self, file: soundfile.SoundFile, header: bytes, sizes: WavSizes | None, is_pipe: bool) -> None:
        self._file = file
        self.rate: int = file.samplerate
        self.channels: int = file.channels
        self.length: int = file.frames
        self._is_16_bit_wav = file.format == "WAV" and file.subtype == "PCM_16"
        self.is_plain_wav = self._is_16_bit_wav and sizes is not None and sizes.declared == sizes.present
        self.damage = self._truncation(header, sizes, _SLACK_IN_PIPES if is_pipe else 1)

    def _truncation(self, header: bytes, sizes: WavSizes | None, slack: int) -> str | None:
        # libsndfile reads a truncated file without complaint, but notes the mismatch in its log.
        if logged := re.search(r"^\s*(?:data|SSND) : (\d+) \(should be (\d+)\)", self._file.extra_info, re.MULTILINE):
            sizes = WavSizes(declared=int(logged[1]), present=int(logged[2]))
        if sizes and sizes.present + slack < sizes.declared < _UNKNOWN_BYTES:
            share = f"{sizes.present} of the {sizes.declared} bytes"
            return f"is truncated: it has {share} of audio that its header promises"
        count = re.search(rb"sample_count -i (\d+)", header) if header.startswith(b"NIST") else None
        if count and self.length * self.channels < int(count[1]):
            return f"is truncated: it has {self.length} of the {int(count[1])} samples that its header promises"
        return None

    def read(self, first: int, last: int) -> Floats:
        """Samples of shape (time, channels)."""
        samples: Floats
        try:
            self._file.seek(first)
            if self._is_16_bit_wav:  # numpy converts several times as fast as libsndfile
                samples = self._file.read(last - first, dtype="int16", always_2d=True) * np.float32(1 / FULL_SCALE)
            else:
                samples = self._file.read(last - first, dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise UserError(f"is truncated or damaged ({error.error_string})") from None
        if len(samples) < last - first:
            raise UserError("is truncated: it ends before the length that its header promises")
        return samples

    def close(self) -> None:
        self._file.close()


def open_lossless(stream: IO[bytes], is_pipe: bool) -> LosslessAudio | None:
    """None if the stream is FFmpeg's to read. The result stays open when the stream is closed."""
    header = os.pread(stream.fileno(), 1024, 0)
    if not header:
        raise UserError("is empty")
    sizes = read_wav_sizes(stream)
    if header.startswith(_LOSSY_STARTS) or (sizes and sizes.present > sizes.declared):
        return None
    try:
        file = soundfile.SoundFile(os.dup(stream.fileno()))
    except soundfile.LibsndfileError:
        return None
    was_never_finished = file.frames in (0, _UNKNOWN_FRAMES) and not sizes
    # libsndfile cannot seek in the GSM 6.10 of voicemail.
    if file.subtype.startswith("MPEG") or was_never_finished or not file.seekable():
        file.close()
        return None
    return LosslessAudio(file, header, sizes, is_pipe)
