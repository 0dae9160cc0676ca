"""The diagonal Gaussians of all states of a model, and affine transforms of their means."""

from dataclasses import dataclass, replace

import numpy as np

from steps_py.algorithms.arrays import Floats, Integers


@dataclass(frozen=True)
class StateGaussians:
    weights: Floats  # (gaussians,)
    means: Floats  # (gaussians, dimension)
    precisions: Floats  # (gaussians, dimension)
    starts: Integers  # (states + 1,), state s owning starts[s]:starts[s + 1]

    def log_constants(self) -> Floats:
        """The part of each weighted log density that does not depend on the observation."""
        terms = np.log(self.precisions / (2 * np.pi)) - self.means**2 * self.precisions
        return np.asarray(np.log(self.weights) + 0.5 * terms.sum(axis=1))

    def with_transformed_means(self, transforms: Floats, chosen: Integers) -> "StateGaussians":
        """Gaussian g gets the mean A m + b of `transforms[chosen[g]]` = [A b]; -1 leaves it as it is."""
        means = self.means.copy()
        for index, transform in enumerate(transforms):
            members = chosen == index
            means[members] = self.means[members] @ transform[:, :-1].T + transform[:, -1]
        return replace(self, means=means)
