"""Kaldi's lattice search, fed with the state likelihoods of any scorer."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.errors import UserError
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
        # A very long utterance gets other flags, and so a decoder of its own.
        for flags, keys in groupby(features.frames, lambda key: options.flags(len(features.frames[key]))):
            utterances = (score_utterance(key, features.frames[key], scorer, scoring) for key in keys)
            # The probe needs the number of states, which only the first scores tell.
            first = next(utterances)
            one_frame = b"".join(matrix_chunks(1, [np.zeros((1, first.states), np.float32)]))
            entries = ((utterance.key, utterance.chunks) for utterance in chain([first], utterances))
            decoder = ["latgen-faster-mapped", *flags, scorer.transitions, self._graph, READ, WRITE]
            lattices |= self.loading.keep_running(decoder).run(entries, probe=one_frame)
        return lattices

    def decoder_arguments(self, batch: Batch, features: Features, options: SearchOptions) -> tuple[list[str], str]:
        return options.flags(most_frames(features)), str(self._graph)


@dataclass(frozen=True)
class ScoredUtterance:
    key: str
    states: int
    chunks: Iterable[bytes]  # the log-likelihoods as a Kaldi matrix, computed as they are read


def score_utterance(key: str, frames: Floats, scorer: Scorer, scoring: Scoring) -> ScoredUtterance:
    check_length(key, len(frames))
    rows = divide_up(len(frames), scorer.subsampling)
    blocks = _checked(scoring(key, frames), rows, scorer.entry.name)
    first = next(blocks)
    return ScoredUtterance(key, first.shape[1], matrix_chunks(rows, chain([first], blocks)))


def _checked(blocks: Iterable[Floats], rows: int, scorer_name: str) -> Iterator[Floats]:
    """The decoder would wait for ever for values that do not come, and would find no words in NaN."""
    given = 0
    states = None
    for block in map(np.asarray, blocks):
        if block.ndim != 2 or states not in (None, block.shape[1]):
            raise UserError(
                f"the scorer {scorer_name} gave a block shaped {block.shape}. "
                "It must return a list of blocks, each shaped (frames, states)."
            )
        if np.isnan(block).any():
            raise UserError(f"the scorer {scorer_name} gave scores that are NaN.")
        states = block.shape[1]
        given += len(block)
        if given <= rows:  # the decoder would take further rows for the next utterance's id
            yield block
    if given != rows:
        raise UserError(f"the scorer {scorer_name} gave {given} rows of scores, not {rows}.")


def most_frames(features: Features) -> int:
    return max(len(frames) for frames in features.frames.values())
