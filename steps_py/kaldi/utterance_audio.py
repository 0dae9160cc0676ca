"""One utterance's samples, and the audio around them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import groupby
from typing import TypeVar

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.channels import ChannelChoice, find_speech_channel
from steps_py.errors import UserError, some
from steps_py.jobs.task import report_progress
from steps_py.kaldi.audio import Recording
from steps_py.kaldi.sources import CHANNEL_SEPARATOR, Source

R = TypeVar("R")

# As in Kaldi, a segment may end this far past its recording: durations get rounded.
LARGEST_OVERSHOOT_SECONDS = 0.5
USUAL_CURE = "Repair the audio, or drop unusable utterances with `steps-py fix-data --check-audio DATA`."
_SAMPLES_IN_A_BLOCK = 1 << 20


class ChannelFiles:
    """Recordings as the channels of one. The first sets the length; others are cut or padded by a little."""

    def __init__(self, recordings: list[Recording]) -> None:
        self._recordings = recordings
        first = recordings[0]
        self.rate = first.rate
        self.length = first.length
        self.channels = sum(recording.channels for recording in recordings)
        for other in recordings:
            if other.rate != self.rate or abs(other.length - self.length) > LARGEST_OVERSHOOT_SECONDS * self.rate:
                sizes = (f"{one.name} ({one.length} samples at {one.rate} Hz)" for one in (first, other))
                raise UserError(f"its channels do not match: {' and '.join(sizes)}")

    def read(self, first: int, last: int) -> Floats:
        parts = [one.read(min(first, one.length), min(last, one.length)) for one in self._recordings]
        return np.concatenate([np.pad(part, ((0, 0), (0, last - first - part.shape[1]))) for part in parts])

    @cached_property
    def speech_channel(self) -> ChannelChoice:
        return find_speech_channel(self.read, self.length, self.rate)


class SamplesInMemory:
    """An array shaped (channels, time), in place of a recording."""

    def __init__(self, samples: Floats, rate: int) -> None:
        self._samples = samples
        self.rate = rate
        self.channels, self.length = samples.shape

    def read(self, first: int, last: int) -> Floats:
        return self._samples[:, first:last].copy()

    @cached_property
    def speech_channel(self) -> ChannelChoice:
        return find_speech_channel(self.read, self.length, self.rate)


class UtteranceAudio:
    """Positions count from the utterance's first sample; `before` and `after` more samples can be read."""

    def __init__(self, source: Source, recording: Recording | ChannelFiles | SamplesInMemory) -> None:
        self.source = source
        self.recording = recording
        self.rate = recording.rate
        self._offset = round(source.start * self.rate)
        end = recording.length if source.end is None else round(source.end * self.rate)
        if self._offset >= recording.length or end > recording.length + LARGEST_OVERSHOOT_SECONDS * self.rate:
            span = f"{source.start:g} to {end / self.rate:g} s"
            raise UserError(
                f"its segment, {span}, ends after {source.location} does ({recording.length / self.rate:g} s)"
            )
        end = min(end, recording.length)
        self.length = end - self._offset
        if self.length <= 0:
            raise UserError("its segment has no samples")
        limit = recording.length if source.free_until is None else round(source.free_until * self.rate)
        self.before = max(0, self._offset - round(source.free_from * self.rate))
        self.after = max(0, min(limit, recording.length) - end)
        self._surroundings: Floats | None = None
        if source.context:
            count, location = source.context.split(None, 1)
            with Recording(location) as context:
                self._surroundings = context.read(0, context.length)
            self.before = int(count)
            self.after = context.length - self.before

    def read(self, first: int, last: int) -> Floats:
        """Samples of shape (channels, time)."""
        if self._surroundings is None:
            return self.recording.read(self._offset + first, self._offset + last)
        head = self._surroundings[:, self.before + min(first, 0) : self.before]
        tail = self._surroundings[:, self.before : self.before + max(last - self.length, 0)]
        return np.concatenate([head, self.recording.read(max(first, 0), min(last, self.length)), tail], axis=1)

    def blocks(self) -> Iterator[Floats]:
        """The whole utterance, a bounded part at a time."""
        for first in range(0, self.length, _SAMPLES_IN_A_BLOCK):
            yield self.read(first, min(first + _SAMPLES_IN_A_BLOCK, self.length))

    def read_channel(self, channel: int) -> Floats:
        """One channel of the whole utterance. The others are never in memory whole."""
        if self.recording.channels == 1:
            return self.read(0, self.length).reshape(-1)
        return np.concatenate([block[channel].copy() for block in self.blocks()])

    def channel(self, asked: int | None) -> int:
        """The segment's own channel, else the one asked for, else the one that has the recording's speech."""
        count = self.recording.channels
        named = asked if self.source.channel is None else self.source.channel
        if named is None:
            return 0 if count == 1 else self.recording.speech_channel.channel
        if not 0 <= named < count:
            raise UserError(f"its recording has no channel {named}: it has {count}, counted from 0")
        return named

    def is_channel_unclear(self, asked: int | None) -> bool:
        """Whether `channel` has to choose among several that may have speech."""
        if self.recording.channels == 1 or asked is not None or self.source.channel is not None:
            return False
        return not self.recording.speech_channel.is_clear


def visit_utterances(
    sources: Sequence[Source], visit: Callable[[int, UtteranceAudio], R]
) -> tuple[list[R], dict[str, str]]:
    """Call `visit(position, audio)` for each source. Return the results, and the cause for each that failed."""
    results = []
    problems = {}
    for location, group in groupby(enumerate(sources), lambda item: item[1].location):
        with ExitStack() as stack:
            recording: Recording | ChannelFiles | None = None
            unreadable = ""
            try:
                files = [stack.enter_context(Recording(part)) for part in location.split(CHANNEL_SEPARATOR)]
                recording = ChannelFiles(files) if len(files) > 1 else files[0]
            except UserError as error:
                unreadable = str(error)
            for position, source in group:
                try:
                    if recording is None:
                        raise UserError(unreadable)
                    results.append(visit(position, UtteranceAudio(source, recording)))
                except UserError as error:
                    problems[source.utterance] = str(error)
                report_progress(source.utterance)
    return results, problems


def map_utterances(
    sources: Sequence[Source], visit: Callable[[int, UtteranceAudio], R], cure: str = USUAL_CURE
) -> list[R]:
    """Go through all sources even after a failure, so that one run names every bad file."""
    results, problems = visit_utterances(sources, visit)
    if problems:
        lines = [f"utterance {key}: {cause}" for key, cause in problems.items()]
        print("\n".join(lines))
        raise UserError(some(lines, 10, "\n  ") + f"\n  {cure}")
    return results
