"""The tasks of sweep-mllr. Every utterance is gone through once, however many settings there are."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from steps_py.kaldi.chain import Chain, Setting
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.lang import Lang
from steps_py.recognition.adaptation_options import MllrOptions
from steps_py.recognition.mllr import TREE, Adapter, Observations, make_regression_tree
from steps_py.steps.decoding.tasks import LATTICES, StoredUtterances, decode_shard
from steps_py.steps.scoring.references import reference_words
from steps_py.steps.scoring.tasks import best_word_sequences
from steps_py.steps.scoring.word_errors import Counts, align_words


@dataclass(frozen=True)
class SweepPoint:
    utterances: int
    frames: int
    classes: int
    transforms: int
    held_out_gain: float  # in log-likelihood per frame

    @property
    def file(self) -> str:
        return f"{self.utterances}-{self.classes}.npy"


def estimate_all(
    folder: Path,
    model: Path,
    lang_dir: Path,
    additions: list[Observations],
    held_out: Observations,
    classes: list[int],
    options: MllrOptions,
) -> list[SweepPoint]:
    """Each adaptation set is the one before and an addition."""
    lang = Lang(lang_dir)
    adapter = Adapter(model, lang.file("phones.txt"))
    trees = {}
    for count in classes:
        make_regression_tree(folder, model, count, lang.value("phones/silence.csl"))
        trees[count] = adapter.tree(folder / TREE)
    held_out_statistics = adapter.accumulate(folder, held_out, adapter.new_statistics())
    statistics = adapter.new_statistics()
    utterances = 0
    points = []
    for addition in additions:
        statistics = adapter.accumulate(folder, addition, statistics)
        frames = round(statistics.counts.sum())
        utterances += len(addition.features)
        for count, tree in trees.items():
            means, transforms = tree.mllr(statistics, options.frames_needed(), options.prior_frames)
            gain = held_out_statistics.gain(adapter.gaussians, means)
            point = SweepPoint(utterances, frames, count, transforms, round(gain, 4))
            np.save(folder / point.file, means.astype(np.float32))
            points.append(point)
    return points


def count_errors(
    folder: Path, tails: list[Chain], utterances: StoredUtterances, data_dir: Path, lang_dir: Path, setting: Setting
) -> list[tuple[int, int]]:
    """Errors and words for each chain."""
    lang = Lang(lang_dir)
    references = reference_words(DataDir(data_dir), lang, [])
    spelling = {number: word for word, number in lang.words.items()}
    counts = []
    for tail in tails:
        decode_shard(folder, tail, utterances, "cpu")
        found = {}
        for key, [path] in best_word_sequences(folder / LATTICES, [setting]):
            found[key] = [spelling[number] for number in path]
        alignments = [align_words(words, found.get(key, [])) for key, words in references.items()]
        total = Counts.total([Counts.of(alignment) for alignment in alignments])
        counts.append((total.errors, total.words))
    return counts
