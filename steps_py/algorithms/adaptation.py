"""MLLR and MAP for the means of a GMM, from statistics that are summed for each Gaussian first."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.algorithms.gmm import StateGaussians

_GAUSSIANS_AT_ONCE = 2000


@dataclass(frozen=True)
class Statistics:
    counts: Floats  # (gaussians,)
    sums: Floats  # (gaussians, dimension)

    @staticmethod
    def empty(gaussians: StateGaussians) -> "Statistics":
        return Statistics(np.zeros(len(gaussians.means)), np.zeros(gaussians.means.shape))

    def add(self, gaussians: StateGaussians, frames: Floats, states: Integers, weights: Floats) -> None:
        """Row n of `frames` belongs to `states[n]` with the posterior `weights[n]`."""
        constants = gaussians.log_constants()
        order = np.argsort(states, kind="stable")
        present, firsts, sizes = np.unique(states[order], return_index=True, return_counts=True)
        for state, first, size in zip(present, firsts, sizes, strict=True):
            rows = order[first : first + size]
            observed = frames[rows].astype(float)
            own = slice(gaussians.starts[state], gaussians.starts[state + 1])
            precisions = gaussians.precisions[own]
            linear = observed @ (gaussians.means[own] * precisions).T
            log_densities = constants[own] + linear - 0.5 * observed**2 @ precisions.T
            # The state's posterior is shared out among its Gaussians.
            shares = np.exp(log_densities - log_densities.max(axis=1, keepdims=True))
            shares *= (weights[rows] / shares.sum(axis=1))[:, None]
            self.counts[own] += shares.sum(axis=0)
            self.sums[own] += shares.T @ observed

    def gain(self, gaussians: StateGaussians, means: Floats) -> float:
        """How much these means raise the log-likelihood per frame, the posteriors being held."""
        linear = self.sums * (means - gaussians.means)
        quadratic = self.counts[:, None] * (means**2 - gaussians.means**2) / 2
        total = ((linear - quadratic) * gaussians.precisions).sum()
        return float(total / max(self.counts.sum(), 1e-10))


@dataclass(frozen=True)
class RegressionTree:
    """MLLR gives a class of Gaussians the means A m + b. As in Kaldi, row i of [A b] solves G w = k, where

        G = sum of count * precision[i] * e e'      k = sum of sums[i] * precision[i] * e

    over the class's Gaussians, and e is a mean with a 1 appended. Below, G is `gram` and k is `cross`.
    """

    gaussians: StateGaussians
    parents: Integers  # of each node. Leaves come first, a parent after its children, and the root is its own
    leaves: Integers  # of each Gaussian

    def mllr(self, statistics: Statistics, min_frames: float, prior_frames: float) -> tuple[Floats, int]:
        """The adapted means, and the number of transforms that make them.

        A class with `min_frames` gets a transform, and others take their parent's. Each is drawn towards its parent's,
        and the root's towards no change, as by `prior_frames` of data. That keeps small and singular classes sound,
        and lets the root always have one. Without a prior, this is Kaldi's estimate.
        """
        counts, grams, crosses = self._by_node(statistics)
        dimension = self.gaussians.means.shape[1]
        root = len(self.parents) - 1
        transforms = [np.eye(dimension, dimension + 1)]  # the first changes nothing
        transform_of_node = np.zeros(len(self.parents), int)
        for node in range(root, -1, -1):
            transform_of_node[node] = transform_of_node[self.parents[node]]
            prior_suffices = node == root and prior_frames > 0 and counts[node] > 0
            if counts[node] < min_frames and not prior_suffices:
                continue
            inherited = transforms[transform_of_node[node]]
            gram = grams[node]
            if prior_frames:
                gram = gram + prior_frames * self._expected_grams[node]
            # Solving for the change from the parent's transform is what draws the result towards that.
            unexplained = crosses[node] - np.einsum("dij,dj->di", grams[node], inherited)
            transform_of_node[node] = len(transforms)
            transforms.append(inherited + _solve_rows(gram, unexplained))
        chosen = transform_of_node[self.leaves]
        adapted = self.gaussians.with_transformed_means(np.array(transforms), chosen)
        return adapted.means, len(set(chosen.tolist()) - {0})

    @cached_property
    def _expected_grams(self) -> Floats:
        """Of one frame of each class, as the model expects it."""
        expected = Statistics(self.gaussians.weights, np.zeros(self.gaussians.means.shape))
        counts, grams, _ = self._by_node(expected)
        return np.asarray(grams / np.maximum(counts, 1e-30)[:, None, None, None])

    def _by_node(self, statistics: Statistics) -> tuple[Floats, Floats, Floats]:
        """Each node's frames, and its G and k for each row, over all the Gaussians beneath it."""
        dimension = self.gaussians.means.shape[1]
        nodes = len(self.parents)
        counts = np.zeros(nodes)
        grams = np.zeros((nodes, dimension, dimension + 1, dimension + 1))
        crosses = np.zeros((nodes, dimension, dimension + 1))
        for node, parent in enumerate(self.parents):
            members = np.flatnonzero((self.leaves == node) & (statistics.counts > 1e-8))
            for first in range(0, len(members), _GAUSSIANS_AT_ONCE):
                part = members[first : first + _GAUSSIANS_AT_ONCE]
                extended = np.column_stack([self.gaussians.means[part], np.ones(len(part))])
                outer_products = (extended[:, :, None] * extended[:, None]).reshape(len(part), -1)
                precisions = self.gaussians.precisions[part]
                weights = precisions.T * statistics.counts[part]
                counts[node] += statistics.counts[part].sum()
                grams[node] += (weights @ outer_products).reshape(grams.shape[1:])
                crosses[node] += (precisions * statistics.sums[part]).T @ extended
            if parent != node:
                counts[parent] += counts[node]
                grams[parent] += grams[node]
                crosses[parent] += crosses[node]
        return counts, grams, crosses


def _solve_rows(grams: Floats, crosses: Floats) -> Floats:
    """The diagonal is raised a little, since a class with few Gaussians has a singular G."""
    identity = np.eye(grams.shape[-1])
    raised = grams * (1 + 1e-10 * identity) + 1e-30 * identity
    return np.asarray(np.linalg.solve(raised, crosses[..., None])[..., 0])


def map_means(prior_means: Floats, statistics: Statistics, tau: float) -> Floats:
    """The mean of the data together with `tau` frames that lie at the prior mean."""
    return np.asarray((tau * prior_means + statistics.sums) / (tau + statistics.counts[:, None]))
