"""The settings of the beamformers, apart from their code so that reading them needs no numpy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from steps_py.options import option, when


@dataclass(frozen=True)
class BeamformingOptions:
    method: Literal["mask-mvdr", "gev", "delay-sum", "srp-mvdr"] = option(
        "mask-mvdr", "Only srp-mvdr needs a geometry."
    )
    microphones: Sequence[int] = option((), "Use only these, numbered from 1.", low=1)
    find_failures: bool = option(True, "Leave out microphones that disagree with the others.")
    wpe: bool = option(False, "Dereverberate first, by weighted prediction error.")
    iterations: int = option(
        12, "mask-mvdr, gev: EM iterations of the mixture.", low=1, high=200, needs=[when("method", "mask-mvdr", "gev")]
    )
    taps: int = option(
        6,
        "mask-mvdr: past frames that the filter may use against echoes.",
        low=0,
        high=15,
        needs=[when("method", "mask-mvdr")],
    )
    gain_floor: float = option(
        0.4,
        "mask-mvdr, gev: gain where the mask says noise; 1 is none.",
        low=0,
        high=1,
        needs=[when("method", "mask-mvdr", "gev")],
    )
    max_delay_ms: float = option(
        5.0,
        "delay-sum: largest delay between microphones, 2.9 ms a metre.",
        low=0.05,
        high=30,
        needs=[when("method", "delay-sum")],
    )
