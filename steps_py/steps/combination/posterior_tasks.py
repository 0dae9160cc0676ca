"""Tasks that combine posteriors and decode them, and that learn the experts' weights."""

import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from steps_py.algorithms import posterior_rules as rules
from steps_py.algorithms.arrays import Floats
from steps_py.errors import UserError
from steps_py.kaldi.binary import read_matrices
from steps_py.kaldi.programs import Pipeline, gunzipped, run
from steps_py.kaldi.search import SearchOptions, make_lattices
from steps_py.kaldi.tables import read_table, select, write_table
from steps_py.kaldi.transitions import read_alignments
from steps_py.steps.combination.experts import Panel
from steps_py.steps.data.derived import side_by_side

# States that never occurred have a prior near 1, which keeps decoding away. The empty subset must not expect them.
_PRIOR_OF_UNSEEN = 0.9


@dataclass(frozen=True)
class Rule:
    panel: Panel
    method: str
    weighting: str
    priors: list[float]
    learned: list[float]

    def experts(self, key: str, frames: Floats) -> tuple[Floats, rules.Subsets]:
        posteriors = self.panel.posteriors(key, frames)
        if self.method != "full":
            return posteriors, self.panel.subsets
        priors = np.array(self.priors, np.float32)
        posteriors, subsets = rules.all_subsets(posteriors, priors, self.panel.subsets)
        posteriors[:, 0] = priors * (priors < _PRIOR_OF_UNSEEN)
        return posteriors, subsets

    def log_likelihoods(self, key: str, frames: Floats, levels: Floats | None) -> Floats:
        posteriors, subsets = self.experts(key, frames)
        weights: Floats = np.array([self.learned or [1 / len(subsets)] * len(subsets)])
        if self.weighting == "entropy":
            weights = rules.inverse_entropy_weights(posteriors)
        elif levels is not None:
            bands = np.array_split(levels**3, max(map(max, self.panel.subsets)), axis=1)
            weights = rules.reliability_weights(
                rules.reliabilities(np.stack([b.sum(axis=1) for b in bands], 1)), subsets
            )
        priors = np.array(self.priors, np.float32)
        if self.method == "product":
            combined = rules.product_rule(posteriors, priors, weights)
        else:
            combined = rules.sum_rule(posteriors, weights)
        return np.asarray(np.log(np.maximum(combined, rules.FLOOR) / priors))


def decode_shard(
    folder: Path,
    rule: Rule,
    tables: list[Path],
    levels: Path | None,
    scale: float,
    transitions: Path,
    graph: Path,
    search: SearchOptions,
) -> list[str]:
    with ExitStack() as stack:
        heard = None
        if levels:
            own = write_table(folder / "levels.scp", select(read_table(levels), read_table(tables[0])))
            heard = read_matrices(stack.enter_context(Pipeline(side_by_side([own]), stdout=subprocess.PIPE)).stdout)

        def score(key: str, frames: Floats) -> list[Floats]:
            return [scale * rule.log_likelihoods(key, frames, next(heard)[1] if heard else None)]

        return make_lattices(folder, [side_by_side(tables)], score, transitions, graph, search)


def learn(folder: Path, rule: Rule, tables: list[Path], archives: list[Path], transitions: Path) -> list[float]:
    run(["ali-to-pdf", transitions, f"ark:{gunzipped(*archives)}", f"ark:{folder / 'pdfs'}"])
    states, right = dict(read_alignments(folder / "pdfs")), []
    with Pipeline(side_by_side(tables), stdout=subprocess.PIPE) as source:
        for key, frames in read_matrices(source.stdout):
            if key in states and len(states[key]) != len(frames):
                raise UserError(
                    f"the alignment of {key} is not on the frames of its posteriors. Align with the network."
                )
            if key in states:
                right.append(rule.experts(key, frames)[0][np.arange(len(frames)), :, states[key]])
    if not right:
        raise UserError("--alignments has none of the utterances of --learn-from.")
    return [round(float(weight), 6) for weight in rules.learn_weights(np.concatenate(right).astype(float))]
