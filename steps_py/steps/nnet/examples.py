"""Reading the training data a piece at a time, so that the size of the corpus does not set the memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.algorithms.nnet.segments import COLUMNS, cut
from steps_py.files import from_json
from steps_py.kaldi.audio import FULL_SCALE
from steps_py.rounding import divide_up
from steps_py.steps.nnet.example_files import AUDIO, INDEX, SEGMENTS, ShardFiles, StoredUtterance, TargetIndex

LONGEST_EXAMPLE = 1200  # frames


@dataclass(frozen=True, slots=True)
class Example:
    """An utterance, or a piece of a long one."""

    key: str
    shard: int
    stored: StoredUtterance
    segment_rows: tuple[int, int]  # of the whole utterance: the first, and how many
    first: int
    frames: int


Spliced = tuple[Example, ...]  # pieces that are joined into one utterance


def frames_of(spliced: Spliced) -> int:
    return sum(piece.frames for piece in spliced)


class ExampleStore:
    def __init__(self, shards: Sequence[ShardFiles], dimension: int) -> None:
        self.shards = shards
        self.dimension = dimension
        self.examples: list[Example] = []
        self.successions = Counter[tuple[int, int, int]]()
        self._state_rows: list[tuple[int, int, int, int]] = []
        for number, shard in enumerate(shards):
            utterances = from_json((shard.inputs / INDEX).read_bytes(), dict[str, StoredUtterance])
            targets = from_json((shard.targets / INDEX).read_bytes(), TargetIndex)
            for entry, loop, next_entry, count in targets.successions:
                self.successions[entry, loop, next_entry] += count
            self._state_rows += targets.frames
            for key, segment_rows in targets.spans.items():
                stored = utterances[key]
                for first, last in _even_pieces(stored.frames):
                    self.examples.append(Example(key, number, stored, segment_rows, first, last - first))
        self.examples.sort(key=lambda example: (example.key, example.first))

    def log_priors(self, pdfs: int, subsampling: int) -> Floats:
        """A pdf that never occurs gets a high prior, so that decoding keeps away from it."""
        entry, loop, visits, frames = np.array(self._state_rows).T
        # The first output of each visit has the entry pdf, and the others the loop pdf.
        looping_outputs = np.maximum(frames / subsampling - visits, 0)
        counts = np.bincount(entry, visits, pdfs) + np.bincount(loop, looping_outputs, pdfs)
        occurs = np.isin(np.arange(pdfs), [entry, loop])
        smoothed = np.where(occurs, counts + 1, counts.sum())
        return np.asarray(np.log(smoothed / (counts.sum() + np.count_nonzero(occurs))))

    def features(self, example: Example) -> Floats:
        path = self.shards[example.shard].features
        first = example.first * self.dimension
        values = _read(path, "<f4", first, example.frames * self.dimension, example.stored.features_at)
        return values.reshape(example.frames, self.dimension)

    def audio(self, example: Example, first: int, count: int) -> Floats:
        """Up to `count` samples of the example's utterance."""
        count = max(0, min(count, example.stored.samples - first))
        pcm = _read(self.shards[example.shard].inputs / AUDIO, "<i2", example.stored.audio_at + first, count)
        return np.asarray(pcm * np.float32(1 / FULL_SCALE))

    def segments(self, example: Example) -> Integers:
        first_row, rows = example.segment_rows
        whole = _read(self.shards[example.shard].targets / SEGMENTS, "<i4", first_row * COLUMNS, rows * COLUMNS)
        return cut(whole.reshape(rows, COLUMNS), example.first, example.first + example.frames)


def _even_pieces(frames: int) -> list[tuple[int, int]]:
    count = divide_up(frames, LONGEST_EXAMPLE)
    borders = [piece * frames // count for piece in range(count)]
    return list(pairwise([*borders, frames]))


def _read(path: Path, dtype: str, first: int, count: int, skipped_bytes: int = 0) -> NDArray[Any]:
    return np.fromfile(path, dtype, count, offset=skipped_bytes + first * np.dtype(dtype).itemsize)
