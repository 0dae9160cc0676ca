"""Enhancement with a coupled dictionary of exemplars."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from steps_py.algorithms.exemplars.settings import ExemplarOptions
from steps_py.files import converted
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.exemplar_files import DESCRIPTION, array_files, load_dictionary, read_description
from steps_py.recognition.front_ends.front_end import FrontEnd

if TYPE_CHECKING:
    import numpy as np

    from steps_py.algorithms.arrays import Diagnostics, Excerpt, Floats
    from steps_py.algorithms.exemplars.dictionary import CoupledDictionary


@dataclass(frozen=True)
class ExemplarEnhancer(FrontEnd):
    name = "enhance-exemplar"
    context_seconds = 0.6

    dictionary: Path
    settings: ExemplarOptions
    device: str = "auto"

    def block_seconds(self, channels: int, rate: int) -> float:
        return 15.0

    @cached_property
    def _loaded(self) -> "tuple[CoupledDictionary, int]":
        return load_dictionary(self.dictionary, self.device)

    def prepare(self) -> None:
        _ = self._loaded

    def process(self, excerpt: "Excerpt", rng: "np.random.Generator") -> "tuple[Floats, Diagnostics]":
        from steps_py.algorithms.exemplars.enhance import enhance
        from steps_py.recognition.front_ends.other_rate import process_at_rate

        dictionary, rate = self._loaded
        return process_at_rate(lambda resampled: enhance(resampled, dictionary, self.settings), excerpt, rate)

    def entry(self) -> Stage:
        arrays = array_files(self.dictionary, read_description(self.dictionary).space)
        return Stage.of(self.name, {"settings": self.settings}, {"exemplars": self.dictionary / DESCRIPTION, **arrays})

    @classmethod
    def of_entry(cls, entry: Stage, device: str) -> Self:
        settings = converted(entry.options["settings"], ExemplarOptions)
        return cls(Path(entry.files["exemplars"]).parent, settings, device)
