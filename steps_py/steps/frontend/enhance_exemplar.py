"""enhance-exemplar: enhancement with a coupled dictionary."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from steps_py.algorithms.exemplars.settings import ExemplarOptions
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
        from steps_py.steps.frontend.other_rate import process_at_rate

        dictionary, rate = load_dictionary(self.dictionary, self.device)
        return process_at_rate(lambda resampled: enhance(resampled, dictionary, self.settings), excerpt, rate)


def enhance_exemplar(
    dictionary: Path, source: Path, out: Path, settings: ExemplarOptions, device: str, reading: Reading, jobs: Jobs
) -> None:
    files = [dictionary / DESCRIPTION, *array_files(dictionary, read_description(dictionary).space).values()]
    enhance(DataDir(source), out, ExemplarEnhancer(dictionary.absolute(), settings, device), reading, jobs, files)
