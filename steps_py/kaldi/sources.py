"""Where each utterance's audio is, from wav.scp and segments. No audio is opened here."""

import math
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, some
from steps_py.files import digest
from steps_py.kaldi.audio_folder import scan_audio_folder
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.file_names import is_utf8, readable

# Written by front ends: `utterance samples_before path`, the file holding the audio before and after the utterance.
CONTEXT_TABLE = "utt2context"
# Joins the locations of a recording that has one for each channel. No line of wav.scp can hold it.
CHANNEL_SEPARATOR = "\n"
UNCLEAR_CHANNEL_NOTE = "several channels, of which the first that may have speech was used (--channel)"
_LONGEST_NAME_BYTES = 230  # file systems allow 255, and a draft's name is longer


@dataclass(frozen=True)
class Source:
    utterance: str
    location: str  # a path, `archive:offset`, or a command that ends in |
    start: float = 0.0
    end: float | None = None
    channel: int | None = None
    free_from: float = 0.0  # no other utterance lies between here and `start`
    free_until: float | None = None
    context: str | None = None  # an entry of CONTEXT_TABLE


@dataclass(frozen=True)
class Segment:
    recording: str
    start: float
    end: float | None
    channel: int | None


def parse_segment(data: DataDir, utterance: str) -> Segment:
    line = data["segments"][utterance]
    try:
        recording, start, end, *channel = line.split()
        first = float(start)
        last = float(end)
        if len(channel) > 1 or not 0 <= first < math.inf or not (first < last < math.inf or last == -1):
            raise ValueError
        return Segment(recording, first, None if last == -1 else last, int(channel[0]) if channel else None)
    except ValueError:
        raise UserError(
            f"{data.path / 'segments'}: `{utterance} {line}` is not `utterance recording start end`, "
            "in seconds with the end after the start. Correct or delete the line."
        ) from None


def read_sources(data: DataDir, whole_recordings: bool = False) -> list[Source]:
    """Utterances of one recording come together, so that a pipe is run once."""
    if "segments" not in data:
        audio = data.need("wav.scp")
        context = data[CONTEXT_TABLE] if CONTEXT_TABLE in data else {}
        return [Source(key, audio[key], context=context.get(key)) for key in data.utterances]
    segments = {key: parse_segment(data, key) for key in data.need("segments")}
    audio = data.need("wav.scp")
    if whole_recordings:
        return [Source(key, audio[key]) for key in sorted(data.recordings(segments))]
    sources = []
    in_time_order = sorted(segments, key=lambda key: (segments[key].recording, segments[key].start, key))
    for recording, group in groupby(in_time_order, lambda key: segments[key].recording):
        keys = list(group)
        taken_until = 0.0
        for key, following in zip(keys, [*keys[1:], None], strict=True):
            segment = segments[key]
            free_until = segments[following].start if following else None
            sources.append(
                Source(key, audio[recording], segment.start, segment.end, segment.channel, taken_until, free_until)
            )
            taken_until = max(taken_until, segment.end or segment.start)
    return sources


def list_audio(folder: Path) -> list[Path]:
    """The recordings of a folder of noises or rooms, where notes and licences beside them need no remark."""
    found = scan_audio_folder(folder)
    for problem in found.unreadable:
        warn(f"left out: {problem}")
    # Their paths go into records and tasks, which are JSON.
    if legacy := [readable(path) for path in found.recordings if not is_utf8(path)]:
        raise UserError(f"the name of {some(legacy)} is not UTF-8. Rename it, for example with convmv.")
    return found.recordings


def wav_name(key: str) -> str:
    """A file name for an id, which may hold a slash or be too long for one."""
    name = key.replace("%", "%25").replace("/", "%2F")
    if len(name.encode()) > _LONGEST_NAME_BYTES:
        name = f"{name[:50]}_{digest(key)}"
    return f"{name}.wav"
