from pathlib import Path

from steps_py.cli.parsing import step_command
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.datadir import DataDir
from steps_py.steps.frontend.add_noise import AddNoiseOptions, add_noise
from steps_py.steps.frontend.denoise import Denoiser
from steps_py.steps.frontend.driver import Reading, enhance


@step_command("add-noise", "IN OUT")
def noise(source: Path, out: Path, options: AddNoiseOptions, jobs: Jobs) -> None:
    """Make noisy copies of a data directory."""
    add_noise(source, out, options, jobs)


@step_command("denoise", "IN OUT")
def denoise(source: Path, out: Path, denoiser: Denoiser, reading: Reading, jobs: Jobs) -> None:
    """Remove noise from single-channel audio."""
    enhance(DataDir(source), out, denoiser, reading, jobs)
