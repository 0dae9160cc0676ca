"""denoise: single-channel spectral enhancement."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from steps_py.options import option, when
from steps_py.recognition.front_ends.front_end import FrontEnd

if TYPE_CHECKING:
    import numpy as np

    from steps_py.algorithms.arrays import Diagnostics, Excerpt, Floats


@dataclass(frozen=True)
class Denoiser(FrontEnd):
    name = "denoise"
    context_seconds = 2.0

    method: Literal["ess", "ss", "wiener", "logmmse"] = option(
        "ess", "Extended spectral subtraction, Berouti's subtraction, the Wiener filter or log-MMSE."
    )
    domain: Literal["magnitude", "power"] = option(
        "magnitude", "ess: the spectrum that is subtracted from.", needs=[when("method", "ess")]
    )
    exponent: float = option(2.0, "ess: exponent of the noise filter.", low=0.25, high=4, needs=[when("method", "ess")])
    smoothing: float = option(0.95, "Weight of the old noise estimate, for each 16 ms.", low=0.5, high=0.9999)
    gain_floor: float = option(0.0, "Lowest gain of any bin.", low=0, high=1)
    tracker: Literal["presence", "vad"] = option(
        "presence",
        "Not ess: follow the noise in each bin, or in pauses.",
        needs=[when("method", "ss", "wiener", "logmmse")],
    )
    memory: float = option(
        0.95,
        "wiener, logmmse: weight of the last frame in the prior SNR.",
        low=0,
        high=0.999,
        needs=[when("method", "wiener", "logmmse")],
    )

    def process(self, excerpt: "Excerpt", rng: "np.random.Generator") -> "tuple[Floats, Diagnostics]":
        from steps_py.algorithms.arrays import level_change_db
        from steps_py.algorithms.denoise import denoise

        output = denoise(excerpt.samples[0], excerpt.rate, **vars(self))
        return output, {"level_change_db": level_change_db(excerpt.utterance[0], output[excerpt.start : excerpt.end])}
