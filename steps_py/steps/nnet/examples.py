"""The training data on disk: flat files that are read a piece at a time, so that its size does not set memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.algorithms.nnet import segments as columns
from steps_py.errors import UserError
from steps_py.files import from_json, to_json, write_atomically
from steps_py.kaldi.audio import FULL_SCALE, resample, to_pcm
from steps_py.kaldi.binary import read_matrices
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.sources import Source
from steps_py.kaldi.transitions import Transitions, read_alignments, read_transitions
from steps_py.kaldi.utterance_audio import UtteranceAudio, map_utterances

INDEX, _AUDIO, _SEGMENTS = "index.json", "audio", "segments"
LONGEST_EXAMPLE = 1200


@dataclass(frozen=True, slots=True)
class Stored:
    frames: int
    features_at: int  # bytes into the shard's archive
    audio_at: int  # samples
    samples: int


@dataclass(frozen=True)
class Moments:
    frames: int
    totals: list[float]
    squares: list[float]


@dataclass(frozen=True)
class Targets:
    spans: dict[str, tuple[int, int]]  # each utterance's first segment in the file, and how many it has
    successions: list[tuple[int, int, int, int]]  # entry pdf, loop pdf, the next entry pdf, count
    frames: list[tuple[int, int, int, int]]  # entry pdf, loop pdf, visits, frames


@dataclass(frozen=True)
class ShardFiles:
    features: Path
    inputs: Path  # the folder of store_inputs
    targets: Path  # the folder of store_targets


def store_inputs(
    folder: Path, features: Path, centred: bool, sources: list[Source], rate: int, channel: int | None
) -> Moments:
    """Index the features, and copy the audio of any `sources` into one file."""
    audio_spans: dict[str, tuple[int, int]] = {}
    with (folder / _AUDIO).open("wb") as audio_file:

        def copy(position: int, audio: UtteranceAudio) -> None:
            samples = resample(audio.read(0, audio.length)[audio.channel(channel)], audio.rate, rate)
            audio_spans[audio.source.utterance] = audio_file.tell() // 2, len(samples)
            audio_file.write(to_pcm(samples / max(1, np.abs(samples).max())).tobytes())

        map_utterances(sources, copy)
    index, moments = {}, np.zeros((2, 1))
    with features.open("rb") as archive:
        for key, frames in read_matrices(archive):
            if not np.isfinite(frames).all():
                raise UserError(f"the features of {key} are not finite. Make them again, or drop the utterance.")
            index[key] = Stored(len(frames), archive.tell() - frames.nbytes, *audio_spans.get(key, (0, 0)))
            values = frames.astype(float) - centred * frames.mean(axis=0)
            moments = moments + np.array([values.sum(axis=0), np.square(values).sum(axis=0)])
    write_atomically(folder / INDEX, to_json(index))
    return Moments(sum(one.frames for one in index.values()), moments[0].tolist(), moments[1].tolist())


def store_targets(folder: Path, alignments: Path, model: Path, lang_dir: Path, subsampling: int) -> None:
    """`subsampling` is that of the alignments."""
    lang = Lang(lang_dir)
    transitions = read_transitions(model, lang.file("phones.txt"))
    silences = [int(number) for number in lang.value("phones/silence.csl").split(":")]
    spans, stored = {}, 0
    successions, visits, durations = Counter[tuple[int, ...]](), Counter[tuple[int, ...]](), Counter[tuple[int, ...]]()
    with (folder / _SEGMENTS).open("wb") as file:
        for key, alignment in read_alignments(alignments):
            segments = segments_of(alignment, transitions, silences)
            segments[:, columns.START] *= subsampling
            file.write(segments.astype("<i4").tobytes())
            spans[key], stored = (stored, len(segments)), stored + len(segments)
            pairs = [*map(tuple, segments[:, [columns.ENTRY, columns.LOOP]].tolist())]
            successions.update((*pair, following[0]) for pair, following in pairwise(pairs))
            visits.update(pairs)
            lengths = np.diff(segments[:, columns.START], append=subsampling * len(alignment)).tolist()
            for pair, length in zip(pairs, lengths, strict=True):
                durations[pair] += length
    counted: Any = [(*key, n) for key, n in successions.items()], [(*p, n, durations[p]) for p, n in visits.items()]
    write_atomically(folder / INDEX, to_json(Targets(spans, *counted)))


def segments_of(alignment: Integers, transitions: Transitions, silences: Sequence[int]) -> Integers:
    """In Kaldi's alignments a state's forward transition comes first, and its self-loops follow."""
    starts = np.union1d(np.flatnonzero(~transitions.is_self_loop[alignment]), [0])
    ids = alignment[starts]
    phones, starts_phone = transitions.phone[ids], transitions.hmm_state[ids] == 0
    following = np.append(phones[starts_phone], silences[0])[np.cumsum(starts_phone)]
    silent = np.isin(phones, silences)
    pdfs = transitions.forward_pdf[ids], transitions.loop_pdf[ids]
    return np.column_stack([starts, *pdfs, following, starts_phone & ~silent, silent])


@dataclass(frozen=True, slots=True)
class Example:
    """An utterance, or a piece of a long one."""

    key: str
    shard: int
    stored: Stored
    segments: tuple[int, int]
    first: int
    frames: int


Spliced = tuple[Example, ...]  # pieces that are heard as one utterance


def frames_of(spliced: Spliced) -> int:
    return sum(piece.frames for piece in spliced)


class ExampleStore:
    def __init__(self, shards: Sequence[ShardFiles], dimension: int) -> None:
        self.shards, self.dimension = shards, dimension
        self.examples: list[Example] = []
        self.successions = Counter[tuple[int, int, int]]()
        self.pdf_frames: list[tuple[int, int, int, int]] = []
        for number, shard in enumerate(shards):
            index = from_json((shard.inputs / INDEX).read_bytes(), dict[str, Stored])
            targets = from_json((shard.targets / INDEX).read_bytes(), Targets)
            self.successions.update({(entry, loop, after): n for entry, loop, after, n in targets.successions})
            self.pdf_frames += targets.frames
            for key, span in targets.spans.items():
                frames = index[key].frames
                count = -(-frames // LONGEST_EXAMPLE)
                for piece in range(count):
                    first, last = piece * frames // count, (piece + 1) * frames // count
                    self.examples.append(Example(key, number, index[key], span, first, last - first))
        self.examples.sort(key=lambda example: (example.key, example.first))

    def log_priors(self, pdfs: int, subsampling: int) -> Floats:
        """A pdf that never occurs gets a high prior, so that decoding keeps away from it."""
        entry, loop, visits, frames = np.array(self.pdf_frames).T
        counts = np.bincount(entry, visits, pdfs) + np.bincount(
            loop, np.maximum(frames / subsampling - visits, 0), pdfs
        )
        occurs = np.isin(np.arange(pdfs), [entry, loop])
        return np.asarray(np.log(np.where(occurs, counts + 1, counts.sum()) / (counts.sum() + occurs.sum())))

    def features(self, example: Example) -> Floats:
        offset = example.stored.features_at + 4 * self.dimension * example.first
        values = _read(self.shards[example.shard].features, "<f4", example.frames * self.dimension, offset)
        return values.reshape(example.frames, self.dimension)

    def audio(self, example: Example, first: int, count: int) -> Floats:
        """Up to `count` samples of the example's utterance."""
        count = max(0, min(count, example.stored.samples - first))
        pcm = _read(self.shards[example.shard].inputs / _AUDIO, "<i2", count, 2 * (example.stored.audio_at + first))
        return np.asarray(pcm * np.float32(1 / FULL_SCALE))

    def segments(self, example: Example) -> Integers:
        first, count = (columns.COLUMNS * number for number in example.segments)
        whole = _read(self.shards[example.shard].targets / _SEGMENTS, "<i4", count, 4 * first)
        return columns.cut(whole.reshape(-1, columns.COLUMNS), example.first, example.first + example.frames)


def _read(path: Path, dtype: str, count: int, offset: int) -> NDArray[Any]:
    return np.fromfile(path, dtype, count, offset=offset)
