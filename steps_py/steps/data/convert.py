"""The task that opens users' audio files, and copies those that Kaldi could not read as they are."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.errors import UserError
from steps_py.jobs.task import report_progress
from steps_py.kaldi.audio import Recording, check_fits_wav, to_pcm, wav_header
from steps_py.kaldi.file_names import path_of
from steps_py.kaldi.sources import wav_name

_SAMPLES_IN_A_BLOCK = 1 << 20


@dataclass(frozen=True)
class Converted:
    """Each of these is by id."""

    seconds: dict[str, float]  # of all that could be read
    copies: dict[str, str]  # paths within the task's folder
    damaged: dict[str, str]  # what is wrong with files that were read as far as they go
    unreadable: dict[str, str]  # the causes


def convert_audio(folder: Path, locations: dict[str, str], rate: int | None) -> Converted:
    converted = Converted({}, {}, {}, {})
    for key, location in locations.items():
        copy = f"wav/{wav_name(key)}"
        try:
            with Recording(location, salvage=True) as recording:
                new_rate = rate or recording.rate
                is_plain_path = str(path_of(location)) == location
                if recording.is_plain_wav and is_plain_path and new_rate == recording.rate:
                    converted.seconds[key] = recording.length / recording.rate
                else:
                    converted.seconds[key] = _write_copy(recording, folder / copy, new_rate) / new_rate
                    converted.copies[key] = copy
                if recording.damage:
                    converted.damaged[key] = f"{recording.name} {recording.damage}"
        except UserError as error:
            (folder / copy).unlink(missing_ok=True)
            converted.unreadable[key] = str(error)
        report_progress(key)
    return converted


def _write_copy(recording: Recording, path: Path, rate: int, gain: float = 1.0) -> int:
    """Return the copy's length. Audio that would clip is written a second time, scaled down."""
    check_fits_wav(recording.name, recording.length * rate // recording.rate, recording.channels)
    path.parent.mkdir(exist_ok=True)
    length = 0
    peak = 0.0
    with path.open("wb") as wav:
        wav.write(wav_header(0, rate, recording.channels))
        for block in _blocks(recording, rate):
            wav.write(to_pcm(block * gain).tobytes())
            length += len(block)
            peak = max(peak, float(np.abs(block).max(initial=0)))
        wav.seek(0)
        wav.write(wav_header(length, rate, recording.channels))
    if peak > 1 and gain == 1:
        return _write_copy(recording, path, rate, 1 / peak)
    return length


def _blocks(recording: Recording, rate: int) -> Iterator[Floats]:
    """The recording at this rate, in blocks of shape (time, channels)."""
    import soxr

    resampler = soxr.ResampleStream(recording.rate, rate, recording.channels)
    size = _SAMPLES_IN_A_BLOCK // recording.channels
    for first in range(0, recording.length, size):
        last = min(first + size, recording.length)
        block = recording.read(first, last).T
        yield block if rate == recording.rate else resampler.resample_chunk(block, last == recording.length)
