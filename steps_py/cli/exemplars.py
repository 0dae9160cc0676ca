from pathlib import Path

from steps_py.algorithms.exemplars.settings import ExemplarOptions
from steps_py.cli.parsing import step_command
from steps_py.jobs.launcher import Jobs
from steps_py.options import Device
from steps_py.steps.exemplars.make_exemplars import make_exemplars
from steps_py.steps.exemplars.options import DictionaryOptions
from steps_py.steps.frontend.driver import Reading
from steps_py.steps.frontend.enhance_exemplar import enhance_exemplar


@step_command("make-exemplars", "SPEECH_DATA NOISE_DIR DICT")
def make(speech: Path, noise: Path, out: Path, options: DictionaryOptions, jobs: Jobs) -> None:
    """Make a coupled dictionary of speech and noise.

    SPEECH_DATA is clean. NOISE_DIR is a folder of recordings or a data directory.
    """
    make_exemplars(speech, noise, out, options, jobs)


@step_command("enhance-exemplar", "DICT IN OUT")
def enhance(
    dictionary: Path, source: Path, out: Path, settings: ExemplarOptions, device: Device, reading: Reading, jobs: Jobs
) -> None:
    """Remove noise with a coupled dictionary."""
    enhance_exemplar(dictionary, source, out, settings, device.device, reading, jobs)
