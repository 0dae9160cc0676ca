"""Kaldi's lattice search, fed with the state likelihoods of any scorer."""

from collections.abc import Iterable, Iterator
from itertools import chain as chained
from itertools import groupby

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.kaldi.binary import matrix_chunks
from steps_py.kaldi.kept_pipeline import READ, WRITE
from steps_py.recognition.batch import Batch, Features
from steps_py.recognition.kinds import Lattices, Scorer, Scoring, Search
from steps_py.recognition.options import SearchOptions, check_length
from steps_py.rounding import divide_up


class SearchInOneGraph(Search):
    """The decoder keeps running, so the graph is read once."""

    def load(self) -> None:
        self.search_options = self.options(SearchOptions)
        self._graph = self.file("graph")

    def search(
        self, batch: Batch, features: Features, scorer: Scorer, scoring: Scoring, options: SearchOptions
    ) -> Lattices:
        lattices: Lattices = {}
        for flags, keys in groupby(features.frames, lambda key: options.flags(len(features.frames[key]))):
            scores = (scored(key, features.frames[key], scorer, scoring) for key in keys)
            key, states, chunks = next(scores)
            entries = chained([(key, chunks)], ((key, chunks) for key, _, chunks in scores))
            decoder = ["latgen-faster-mapped", *flags, scorer.transitions, self._graph, READ, WRITE]
            one_frame = b"".join(matrix_chunks(1, [np.zeros((1, states), np.float32)]))
            lattices |= self.loading.keep_running(decoder).run(entries, probe=one_frame)
        return lattices

    def decoder_arguments(self, batch: Batch, features: Features, options: SearchOptions) -> tuple[list[str], str]:
        return options.flags(longest(features)), str(self._graph)


def scored(key: str, frames: Floats, scorer: Scorer, scoring: Scoring) -> tuple[str, int, Iterable[bytes]]:
    """The utterance, the number of states, and its log-likelihoods as the bytes of a Kaldi matrix."""
    check_length(key, len(frames))
    rows = divide_up(len(frames), scorer.subsampling)
    blocks = _checked(scoring(key, frames), rows, scorer)
    first = next(blocks)
    return key, first.shape[1], matrix_chunks(rows, chained([first], blocks))


def _checked(blocks: Iterable[Floats], rows: int, scorer: Scorer) -> Iterator[Floats]:
    """The decoder would wait for ever for rows that do not come."""
    given = 0
    for block in blocks:
        given += len(block)
        yield block
    if given != rows:
        raise ValueError(f"the scorer {scorer.entry.name} gave {given} rows of scores, not {rows}")


def longest(features: Features) -> int:
    return max(len(frames) for frames in features.frames.values())
