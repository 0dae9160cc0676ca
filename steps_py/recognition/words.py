"""From lattices to the best words, with their times."""

import io
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from steps_py.algorithms.lattice import Lattice, best_paths
from steps_py.kaldi.archives import archive_bytes
from steps_py.kaldi.kept_pipeline import READ, WRITE, Entries, KeptPipeline
from steps_py.kaldi.lattices import parse_lattices
from steps_py.kaldi.tables import read_symbols
from steps_py.recognition.batch import Batch
from steps_py.recognition.kinds import Lattices, Loading, RunningChain, Search
from steps_py.recognition.timed_word import Word

# The text form of a lattice that has one empty path.
_EMPTY_PATH = b"\n0 0,0,\n\n"


class WordFinder:
    """The words are those that scoring would pick. Their times come from the first chain that searched frames."""

    def __init__(self, chain: RunningChain, loading: Loading) -> None:
        self._chain = chain
        self._loading = loading
        # A combination's lattices have no frames, so the times are those of its first member.
        self._timed = chain
        while not isinstance(self._timed.decoder, Search):
            self._timed = self._timed.decoder.input
        search = self._timed.decoder
        self._spelling = {number: word for word, number in read_symbols(search.file("words")).items()}
        self._output_seconds = self._timed.frame_seconds * self._timed.scorer.subsampling

        setting = self._timed.setting
        weights = [f"--lm-scale={setting.lm_weight}", f"--word-ins-penalty={setting.lm_weight * setting.penalty}"]
        self._aligner = loading.keep_running(
            ["lattice-1best", *weights, READ, WRITE],
            ["lattice-align-words-lexicon", search.file("align_lexicon"), self._timed.scorer.transitions, READ, WRITE],
            ["lattice-1best", READ, "ark,t,f:-"],
        )

    def words(self, batch: Batch) -> dict[str, list[Word]]:
        lattices = word_lattices(self._loading, self._chain.lattices(batch))
        if not lattices:
            return {}
        setting = self._chain.setting
        paths = best_paths(list(lattices.values()), np.array([float(setting.lm_weight)]), np.array([setting.penalty]))
        aligned = _send_through(self._aligner, self._timed.lattices(batch))
        words = {}
        for key, path_by_setting in zip(lattices, paths, strict=True):
            texts = [self._spelling[number] for number in path_by_setting[0]]
            words[key] = with_times(texts, self._timed_words(aligned.get(key, b"")))
        return words

    def _timed_words(self, path: bytes) -> list[Word]:
        arcs = _arcs_by_state(path)
        words = []
        elapsed = 0
        state = next(iter(arcs), None)
        while state in arcs:
            arc = arcs[state]
            if arc.word:
                start = elapsed * self._output_seconds
                words.append(Word(self._spelling[arc.word], start, arc.frames * self._output_seconds))
            elapsed += arc.frames
            state = arc.next_state
        return words


class _AlignedArc(NamedTuple):
    next_state: bytes
    word: int  # 0 for a pause
    frames: int


def _arcs_by_state(path: bytes) -> dict[bytes, _AlignedArc]:
    """An arc's line is `from to word graph_cost,acoustic_cost,1_1_2`, with a transition id for each frame."""
    arcs = {}
    for line in path.splitlines():
        fields = line.split()
        if len(fields) < 3:  # a final state
            continue
        # Kaldi leaves out the last field if it has neither costs nor frames.
        transitions = fields[3].rpartition(b",")[2] if len(fields) > 3 else b""
        frames = len(transitions.split(b"_")) if transitions else 0
        arcs[fields[0]] = _AlignedArc(fields[1], int(fields[2]), frames)
    return arcs


def _send_through(pipeline: KeptPipeline, lattices: Lattices) -> Entries:
    entries = ((key, [lattice]) for key, lattice in lattices.items())
    return pipeline.run(entries, probe=_EMPTY_PATH)


def word_lattices(loading: Loading, lattices: Lattices) -> dict[str, Lattice]:
    """The lattices as arrays, without their alignments."""
    stripped = _send_through(loading.keep_running(["lattice-rmali", READ, WRITE]), lattices)
    return dict(parse_lattices(io.BytesIO(archive_bytes(stripped)), "a lattice"))


def with_times(texts: list[str], timed: list[Word]) -> list[Word]:
    """Align the two lists. Each text takes the times of its counterpart, and one without any lasts no time."""
    words = []
    end = 0.0
    for block in Levenshtein.opcodes([word.text for word in timed], texts):
        places = timed[block.src_start : block.src_end]
        for position, text in enumerate(texts[block.dest_start : block.dest_end]):
            place = places[position] if position < len(places) else Word(text, end, 0.0)
            words.append(place._replace(text=text))
            end = place.start + place.duration
        if places:
            end = places[-1].start + places[-1].duration
    return words
