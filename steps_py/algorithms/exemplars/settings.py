"""The settings of exemplar enhancement. This module needs no torch, so that the command starts quickly."""

from dataclasses import dataclass

from steps_py.options import option, when

# For atoms of unit length; longer atoms take more.
SPARSITY = {"mel": 2.0, "dft": 4.0, "ms": 4.0}
WINDOW_HOP = {"mel": 3, "dft": 5, "ms": 5}


@dataclass(frozen=True)
class ExemplarOptions:
    adaptive: bool = option(True, "Learn further noise atoms on each utterance.")
    adaptive_share: float = option(
        0.03, "How many, as a share of its frames.", low=0.001, high=0.2, needs=[when("adaptive")]
    )
    sniff: bool = option(True, "Take noise exemplars from around the utterance, and from its pauses.")
    sparsity: float | None = option(None, "Penalty on speech atoms: 2 for mel, and 4 for dft and ms.", low=0)
    noise_sparsity: float = option(0.7, "Penalty on noise atoms, relative to that.", low=0)
    adaptive_sparsity: float = option(
        2.0, "Penalty on adaptive atoms, relative to that.", low=0, needs=[when("adaptive")]
    )
    window_hop: int | None = option(None, "Frames between windows: 3 for mel, and 5 for dft and ms.", low=1)
    rounds: int = option(7, "Times that the solver looks for better atoms.", low=1, high=1000)
    gain_floor: float = option(0.0, "Lowest gain of any bin.", low=0, high=1)
