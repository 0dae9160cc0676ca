"""Where to cut a long recording."""

import numpy as np

from steps_py.algorithms.arrays import Floats


def quiet_cuts(energies: Floats, shortest: int, longest: int, pause: int) -> list[int]:
    """Frames that leave pieces of these lengths, each in the middle of the quietest `pause` frames within reach."""
    levels = np.convolve(np.log(energies + 1e-12), np.ones(pause), "same")
    cuts = [0]
    while len(levels) - cuts[-1] > longest:
        first = cuts[-1] + shortest
        last = min(cuts[-1] + longest, len(levels) - shortest)  # what remains must be long enough too
        cuts.append(first + int(levels[first : last + 1].argmin()))
    return cuts[1:]
