"""The posteriors of several experts, combined by the sum, the product or the full combination."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from steps_py.algorithms import posterior_rules as rules
from steps_py.algorithms.arrays import Floats
from steps_py.recognition.batch import Batch, Features
from steps_py.recognition.experts import ChosenExperts
from steps_py.recognition.kinds import Scorer, Scoring

# States that never occurred have a prior near 1, which keeps decoding away. The empty subset must not expect them.
_PRIOR_OF_UNSEEN = 0.9


@dataclass(frozen=True)
class Rule:
    experts: ChosenExperts
    method: str
    weighting: str
    priors: list[float]
    learned: list[float]  # the experts' weights, if they were learned
    scale: float  # on the log-likelihoods

    def terms(self, key: str, frames: Floats) -> tuple[Floats, rules.Subsets]:
        """The posteriors to combine, shaped (frames, terms, states), and the streams that each term rests on."""
        posteriors = self.experts.posteriors(key, frames)
        if self.method != "full":
            return posteriors, self.experts.subsets
        priors = np.array(self.priors, np.float32)
        posteriors, subsets = rules.all_subsets(posteriors, priors, self.experts.subsets)
        posteriors[:, 0] = np.where(priors < _PRIOR_OF_UNSEEN, priors, 0)
        return posteriors, subsets

    def log_likelihoods(self, key: str, frames: Floats, levels: Floats | None) -> Floats:
        posteriors, subsets = self.terms(key, frames)
        weights = self._weights(posteriors, subsets, levels)
        priors = np.array(self.priors, np.float32)
        if self.method == "product":
            combined = rules.product_rule(posteriors, priors, weights)
        else:
            combined = rules.sum_rule(posteriors, weights)
        return np.asarray(self.scale * np.log(np.maximum(combined, rules.FLOOR) / priors))

    def _weights(self, posteriors: Floats, subsets: rules.Subsets, levels: Floats | None) -> Floats:
        if self.weighting == "entropy":
            return rules.inverse_entropy_weights(posteriors)
        if levels is not None:
            # The levels are cube roots of the energies in critical bands.
            bands = np.array_split(levels**3, max(self.experts.streams), axis=1)
            energies = np.stack([band.sum(axis=1) for band in bands], axis=1)
            return rules.reliability_weights(rules.reliabilities(energies), subsets)
        if self.learned:
            return np.array([self.learned])
        return np.full((1, len(subsets)), 1 / len(subsets))


class CombinedPosteriors(Scorer):
    """The chain's features are the posteriors. For weights by SNR, an input gives the bands' levels."""

    def load(self) -> None:
        self._rule = self.options(Rule)

    def scoring(self, batch: Batch, features: Features) -> Scoring:
        levels = self.input.features(batch).frames if self.inputs else {}

        def scores(key: str, frames: Floats) -> Iterable[Floats]:
            return [self._rule.log_likelihoods(key, frames, levels.get(key))]

        return scores
