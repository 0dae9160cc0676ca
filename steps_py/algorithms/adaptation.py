"""MLLR and MAP for the means of a GMM, from statistics that are summed for each Gaussian first."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.algorithms.gmm import StateGaussians


@dataclass(frozen=True)
class Statistics:
    counts: Floats  # (gaussians,)
    sums: Floats  # (gaussians, dimension)

    @staticmethod
    def empty(gaussians: StateGaussians) -> "Statistics":
        return Statistics(np.zeros(len(gaussians.means)), np.zeros(gaussians.means.shape))

    def add(self, gaussians: StateGaussians, frames: Floats, states: Integers, weights: Floats) -> None:
        """Row n of `frames` belongs to `states[n]` with the posterior `weights[n]`."""
        constants, order = gaussians.log_constants(), np.argsort(states, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(states[order])) + 1) if len(order) else ():
            own, seen = slice(*gaussians.starts[states[rows[0]] : states[rows[0]] + 2]), frames[rows].astype(float)
            precisions = gaussians.precisions[own]
            scores = constants[own] + seen @ (gaussians.means[own] * precisions).T - 0.5 * seen**2 @ precisions.T
            shares = np.exp(scores - scores.max(axis=1, keepdims=True))
            shares *= (weights[rows] / shares.sum(axis=1))[:, None]
            self.counts[own] += shares.sum(axis=0)
            self.sums[own] += shares.T @ seen

    def gain(self, gaussians: StateGaussians, means: Floats) -> float:
        """How much these means raise the log-likelihood per frame, the posteriors being held."""
        change = self.sums * (means - gaussians.means) - self.counts[:, None] * (means**2 - gaussians.means**2) / 2
        return float((change * gaussians.precisions).sum() / max(self.counts.sum(), 1e-10))


@dataclass(frozen=True)
class RegressionTree:
    gaussians: StateGaussians
    parents: Integers  # of each node. Leaves come first, a parent after its children, and the root is its own
    leaves: Integers  # of each Gaussian

    def mllr(self, statistics: Statistics, min_frames: float, prior_frames: float) -> tuple[Floats, int]:
        """The adapted means, and the number of transforms that make them.

        A class with `min_frames` gets a transform, and others take their parent's. Each is drawn towards its parent's,
        and the root's towards no change, as by `prior_frames` of data. That keeps small and singular classes sound,
        and lets the root always have one. Without a prior, this is Kaldi's estimate.
        """
        (counts, grams, crosses), dimension = self._by_node(statistics), self.gaussians.means.shape[1]
        root = len(self.parents) - 1
        transforms, sources = [np.eye(dimension, dimension + 1)], np.zeros(len(self.parents), int)
        for node in range(root, -1, -1):
            sources[node] = 0 if node == root else sources[self.parents[node]]
            if counts[node] >= min_frames or (node == root and prior_frames and counts[node]):
                inherited = transforms[sources[node]]
                gram = grams[node] + (prior_frames * self._expected_grams[node] if prior_frames else 0)
                gram = gram * (1 + 1e-10 * np.eye(dimension + 1)) + 1e-30 * np.eye(dimension + 1)
                unexplained = crosses[node] - np.einsum("dij,dj->di", grams[node], inherited)
                sources[node] = len(transforms)
                transforms.append(inherited + np.linalg.solve(gram, unexplained[..., None])[..., 0])
        chosen = sources[self.leaves]
        return self.gaussians.with_transformed_means(np.array(transforms), chosen).means, len({*chosen.tolist()} - {0})

    @cached_property
    def _expected_grams(self) -> Floats:
        """Of one frame of each class, as the model expects it."""
        counts, grams, _ = self._by_node(replace(Statistics.empty(self.gaussians), counts=self.gaussians.weights))
        return np.asarray(grams / np.maximum(counts, 1e-30)[:, None, None, None])

    def _by_node(self, statistics: Statistics) -> tuple[Floats, Floats, Floats]:
        """Counts; and for each row of a transform, the matrix G and the vector k of its equations G w = k."""
        (_, dimension), nodes = self.gaussians.means.shape, len(self.parents)
        counts, crosses = np.zeros(nodes), np.zeros((nodes, dimension, dimension + 1))
        grams = np.zeros((nodes, dimension, dimension + 1, dimension + 1))
        for node, parent in enumerate(self.parents):
            members = np.flatnonzero((self.leaves == node) & (statistics.counts > 1e-8))
            for part in np.split(members, range(2000, len(members), 2000)) if len(members) else ():
                extended = np.column_stack([self.gaussians.means[part], np.ones(len(part))])
                squares = (extended[:, :, None] * extended[:, None]).reshape(len(part), -1)
                precisions = self.gaussians.precisions[part]
                counts[node] += statistics.counts[part].sum()
                grams[node] += ((precisions.T * statistics.counts[part]) @ squares).reshape(grams.shape[1:])
                crosses[node] += (precisions * statistics.sums[part]).T @ extended
            for totals in (counts, grams, crosses) if parent != node else ():
                totals[parent] += totals[node]
        return counts, grams, crosses


def map_means(prior_means: Floats, statistics: Statistics, tau: float) -> Floats:
    return np.asarray((tau * prior_means + statistics.sums) / (tau + statistics.counts[:, None]))
