import numpy as np
import pytest

from steps_py.algorithms.pauses import quiet_cuts


def test_cuts_lie_in_pauses_and_not_in_short_dips():
    energies = np.ones(1300)
    energies[400:431] = energies[900:931] = energies[200:205] = 1e-3
    assert quiet_cuts(energies, 100, 600, 31) == [415, 915]


@pytest.mark.parametrize("seed", range(10))
def test_pieces_keep_to_their_lengths_even_in_silence(seed):
    rng = np.random.default_rng(seed)
    energies = rng.random(rng.integers(100, 5000)) * (seed > 0)
    lengths = np.diff([0, *quiet_cuts(energies, 100, 600, 30), len(energies)])
    assert lengths.min() >= 100 and lengths.max() <= 600
