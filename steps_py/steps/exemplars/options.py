"""The options of make-exemplars."""

from dataclasses import dataclass
from typing import Literal

from steps_py.options import option


@dataclass(frozen=True)
class DictionaryOptions:
    space: Literal["mel", "dft", "ms"] = option("mel", "Mel spectra, DFT spectra or modulation spectrograms.")
    speech_exemplars: int = option(10_000, "Atoms of speech.", low=10, high=200_000)
    noise_exemplars: int = option(5_000, "Atoms of noise.", low=10, high=200_000)
    at_most: bool = option(False, "Take fewer atoms if there is too little audio, rather than stop.")
    frames: int = option(15, "Frames of 10 ms in an atom.", low=1, high=100)
    sample_frequency: int | None = option(None, "Rate in Hz. The default is the speech's.", low=4000, high=48_000)
    seed: int = option(0, "Another seed draws other windows.")
