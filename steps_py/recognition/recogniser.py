"""A whole chain, loaded once: samples in, timed words out."""

import os
import sys
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.kaldi.chain import Chain
from steps_py.kaldi.tables import Table
from steps_py.kaldi.utterance_audio import UtteranceAudio
from steps_py.recognition.batch import Batch, Clip
from steps_py.recognition.loading import Loader
from steps_py.recognition.routes import find_routes
from steps_py.recognition.segmenters import cut_at_pauses
from steps_py.recognition.timed_word import Word
from steps_py.recognition.words import WordFinder

# Whole speakers are gathered up to about the first size. One with more than the second is adapted to in parts.
_USUAL_BATCH_SECONDS = 300
_LARGEST_BATCH_SECONDS = 3600
# The last utterance may take a batch past that size. Only a recording of hours takes it past this one.
_LARGEST_PART_SECONDS = _LARGEST_BATCH_SECONDS + 2 * _USUAL_BATCH_SECONDS
_SAMPLES_IN_MEMORY_BYTES = 64 << 20
_IMPORTING_PID = os.getpid()


def _limit_torch_after_fork() -> None:
    """A fork has none of its parent's OpenMP threads, and torch would wait for them for ever."""
    if os.getpid() != _IMPORTING_PID and "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)


class Recogniser:
    """It may be used from several threads, each with a transcription of its own."""

    def __init__(self, chain: Chain, device: str = "auto") -> None:
        _limit_torch_after_fork()
        loader = Loader(device)
        self._loader = loader
        weakref.finalize(self, loader.unload)
        self.word_finder = WordFinder(loader.chain(chain), loader)
        self.routes = find_routes(loader)
        stages = loader.stages.values()
        self.labels: set[str] = set()  # the tables of a data directory that some stage looks for
        for stage in stages:
            self.labels.update(stage.labels)
        self._pools_by = next((stage.pools_by for stage in stages if stage.pools_by), None)

    def close(self) -> None:
        self._loader.close()

    def pool_of(self, labels: Mapping[str, str]) -> str:
        """Utterances of one pool are learned from together, so they should be added one after another."""
        if self._pools_by == "all":
            return "all"
        return labels.get(self._pools_by or "utt2spk", labels["utt2spk"])


@dataclass(frozen=True)
class _Piece:
    """A whole utterance, or a part of a long one."""

    utterance: str
    name: str  # seeds the dither
    first: int  # sample
    last: int  # the sample after its end
    rate: int
    labels: Mapping[str, str]
    clips: dict[str, Clip] = field(default_factory=dict)  # by route

    @property
    def start(self) -> float:
        return self.first / self.rate

    @property
    def seconds(self) -> float:
        return (self.last - self.first) / self.rate


class Transcription:
    """Takes utterances one by one, and recognises them a batch at a time."""

    def __init__(self, recogniser: Recogniser, channel: int | None = None) -> None:
        _limit_torch_after_fork()
        self._recogniser = recogniser
        self._channel = channel
        self._words: dict[str, list[Word]] = {}
        self._waiting: list[_Piece] = []
        self._waiting_seconds = 0.0
        self._pool = ""
        # The samples wait here, since a recording may be closed or too long to keep in memory.
        self._spool = tempfile.SpooledTemporaryFile(_SAMPLES_IN_MEMORY_BYTES)  # noqa: SIM115 - closed by __exit__

    def __enter__(self) -> "Transcription":
        return self

    def __exit__(self, *details: object) -> None:
        self._spool.close()

    def make_room_for(self, labels: Mapping[str, str]) -> None:
        """To be called before `add`. It recognises what is waiting, if that is enough and the pool is complete."""
        pool = self._recogniser.pool_of(labels)
        enough = _LARGEST_BATCH_SECONDS if pool == self._pool else _USUAL_BATCH_SECONDS
        if self._waiting_seconds >= enough:
            self._recognise_waiting()
        self._pool = pool

    def add(self, key: str, audio: UtteranceAudio, labels: Mapping[str, str]) -> None:
        """`labels` has the speaker under utt2spk. A UserError concerns this utterance alone."""
        pieces: list[_Piece] = []
        for number, (route_name, route) in enumerate(self._recogniser.routes.items()):
            with route.follow(audio, self._channel) as (result, channel):
                for extractor in route.extractors:
                    extractor.check(result.length, result.rate)
                if number == 0:  # the first route decides the cuts for all
                    for piece, samples in _cut(key, result, channel, labels):
                        piece.clips[route_name] = self._keep(piece.name, samples, result.rate)
                        pieces.append(piece)
                else:
                    for piece in pieces:
                        samples = result.read(piece.first, piece.last)[channel]
                        piece.clips[route_name] = self._keep(piece.name, samples, result.rate)
        self._words[key] = []
        self._waiting += pieces
        self._waiting_seconds += audio.length / audio.rate

    def finish(self) -> dict[str, list[Word]]:
        self._recognise_waiting()
        return self._words

    def _keep(self, name: str, samples: Floats, rate: int) -> Clip:
        content = samples.astype(np.float32).tobytes()
        offset = self._spool.seek(0, os.SEEK_END)
        self._spool.write(content)
        return Clip(name, rate, partial(self._read_kept, offset, len(content)))

    def _read_kept(self, offset: int, size: int) -> Floats:
        self._spool.seek(offset)
        return np.frombuffer(self._spool.read(size), np.float32)

    def _recognise_waiting(self) -> None:
        for pieces in _in_parts(self._waiting):
            self._recognise(pieces)
        self._waiting = []
        self._waiting_seconds = 0.0
        self._spool.seek(0)
        self._spool.truncate()

    def _recognise(self, pieces: list[_Piece]) -> None:
        # Users' ids need not suit Kaldi, so numbers stand in for them, in the same order.
        pieces = sorted(pieces, key=lambda piece: (piece.labels["utt2spk"], piece.utterance, piece.start))
        speaker_numbers: Table = {}  # a speaker goes by the number of its first piece
        speakers: Table = {}
        labels: dict[str, Table] = {}
        clips: dict[str, dict[str, Clip]] = {}
        for number, piece in enumerate(pieces):
            key = f"{number:07d}"
            speakers[key] = speaker_numbers.setdefault(piece.labels["utt2spk"], key)
            for table, value in piece.labels.items():
                labels.setdefault(table, {})[key] = value
            for route, clip in piece.clips.items():
                clips.setdefault(route, {})[key] = clip

        with Batch(speakers, clips=clips, labels=labels) as batch:
            found = self._recogniser.word_finder.words(batch)
        for key, piece in zip(speakers, pieces, strict=True):
            for word in found.get(key, []):
                timed = Word(word.text, round(piece.start + word.start, 3), round(word.duration, 3))
                self._words[piece.utterance].append(timed)


def _cut(key: str, audio: UtteranceAudio, channel: int, labels: Mapping[str, str]) -> Iterator[tuple[_Piece, Floats]]:
    """The pieces with their samples. Digital silence is left out, since it has no words."""
    spans = cut_at_pauses(audio, channel)
    for position, (first, last) in enumerate(spans):
        samples = audio.read(first, last)[channel]
        if samples.min() < samples.max():
            name = f"{key}!{position:06d}" if len(spans) > 1 else key
            yield _Piece(key, name, first, last, audio.rate, labels), samples


def _in_parts(pieces: list[_Piece]) -> Iterator[list[_Piece]]:
    part: list[_Piece] = []
    seconds = 0.0
    for piece in pieces:
        if seconds >= _LARGEST_PART_SECONDS:
            yield part
            part = []
            seconds = 0.0
        part.append(piece)
        seconds += piece.seconds
    if part:
        yield part
