"""The tasks of sweep-mllr. Every utterance is gone through once, however many settings there are."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from steps_py.algorithms.adaptation import Statistics
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.search import LATTICES, SearchOptions
from steps_py.steps.adaptation.observations import Observations
from steps_py.steps.adaptation.options import MllrOptions
from steps_py.steps.adaptation.tasks import TREE, Adapter, decode_with_means, make_regression_tree
from steps_py.steps.gmm.decode_tasks import Features
from steps_py.steps.scoring.references import reference_words
from steps_py.steps.scoring.result import Setting
from steps_py.steps.scoring.tasks import best_word_sequences
from steps_py.steps.scoring.word_errors import Counts, align_words


@dataclass(frozen=True)
class Point:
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
) -> list[Point]:
    """Each adaptation set is the one before and an addition."""
    lang = Lang(lang_dir)
    adapter, trees = Adapter(model, lang.file("phones.txt"), folder), {}
    for count in classes:
        make_regression_tree(folder, model, count, lang.value("phones/silence.csl"))
        trees[count] = adapter.tree(folder / TREE)
    judge = adapter.accumulate(held_out, Statistics.empty(adapter.gaussians))
    statistics, utterances, points = Statistics.empty(adapter.gaussians), 0, []
    for addition in additions:
        frames = round(adapter.accumulate(addition, statistics).counts.sum())
        utterances += len(addition.features)
        for count, tree in trees.items():
            means, transforms = tree.mllr(statistics, options.frames_needed(), options.prior_frames)
            points.append(Point(utterances, frames, count, transforms, round(judge.gain(adapter.gaussians, means), 4)))
            np.save(folder / points[-1].file, means.astype(np.float32))
    return points


def count_errors(
    folder: Path,
    means: list[Path],
    features: Features,
    model: Path,
    graph: Path,
    search: SearchOptions,
    data_dir: Path,
    setting: Setting,
) -> list[tuple[int, int]]:
    """Errors and words for each file of means."""
    lang, counts = Lang(graph.parent), []
    references, spelling = reference_words(DataDir(data_dir), lang, []), {n: word for word, n in lang.words.items()}
    for file in means:
        decode_with_means(folder, features, model, dict.fromkeys(references, file), graph, search)
        found = {key: [spelling[n] for n in path] for key, [path] in best_word_sequences(folder / LATTICES, [setting])}
        total = Counts.total([Counts.of(align_words(words, found.get(key, []))) for key, words in references.items()])
        counts.append((total.errors, total.words))
    return counts
