"""enhance-exemplar: enhancement with a coupled dictionary."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from steps_py.algorithms.exemplars.settings import ExemplarOptions
from steps_py.errors import UserError
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.datadir import DataDir
from steps_py.steps.exemplars.dictionary_dir import DESCRIPTION, array_files, load_dictionary, read_description
from steps_py.steps.frontend.driver import Reading, enhance
from steps_py.steps.frontend.front_end import FrontEnd

if TYPE_CHECKING:
    import numpy as np

    from steps_py.algorithms.arrays import Diagnostics, Excerpt, Floats


@dataclass(frozen=True)
class ExemplarEnhancer(FrontEnd):
    name = "enhance-exemplar"
    context_seconds = 0.6

    dictionary: Path
    settings: ExemplarOptions
    device: str = "auto"

    def block_seconds(self, channels: int, rate: int) -> float:
        return 15.0

    def prepare(self) -> None:
        load_dictionary(self.dictionary, self.device)

    def process(self, excerpt: "Excerpt", rng: "np.random.Generator") -> "tuple[Floats, Diagnostics]":
        from steps_py.algorithms.exemplars.enhance import enhance

        dictionary, rate = load_dictionary(self.dictionary, self.device)
        if excerpt.rate != rate:
            raise UserError(
                f"its rate is {excerpt.rate} Hz, but {self.dictionary} is for {rate} Hz. "
                f"Make a dictionary with --sample-frequency {excerpt.rate}"
            )
        return enhance(excerpt, dictionary, self.settings)


def enhance_exemplar(
    dictionary: Path, source: Path, out: Path, settings: ExemplarOptions, device: str, reading: Reading, jobs: Jobs
) -> None:
    files = [dictionary / DESCRIPTION, *array_files(dictionary, read_description(dictionary).space).values()]
    enhance(DataDir(source), out, ExemplarEnhancer(dictionary.absolute(), settings, device), reading, jobs, files)
