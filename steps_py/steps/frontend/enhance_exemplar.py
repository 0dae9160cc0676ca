"""enhance-exemplar: enhancement with a coupled dictionary."""

from pathlib import Path

from steps_py.algorithms.exemplars.settings import ExemplarOptions
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.exemplar_files import DESCRIPTION, array_files, read_description
from steps_py.recognition.front_ends.exemplars import ExemplarEnhancer
from steps_py.steps.frontend.driver import Reading, enhance


def enhance_exemplar(
    dictionary: Path, source: Path, out: Path, settings: ExemplarOptions, device: str, reading: Reading, jobs: Jobs
) -> None:
    files = [dictionary / DESCRIPTION, *array_files(dictionary, read_description(dictionary).space).values()]
    enhance(DataDir(source), out, ExemplarEnhancer(dictionary.absolute(), settings, device), reading, jobs, files)
