from pathlib import Path

from steps_py.algorithms.array.settings import BeamformingOptions
from steps_py.cli.parsing import step_command
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.datadir import DataDir
from steps_py.recognition.front_ends.denoise import Denoiser
from steps_py.steps.frontend.add_noise import AddNoiseOptions, add_noise
from steps_py.steps.frontend.beamform import ArrayInput, beamform
from steps_py.steps.frontend.conditions import ConditionOptions
from steps_py.steps.frontend.driver import Reading, enhance
from steps_py.steps.frontend.scene import SceneOptions
from steps_py.steps.frontend.simulate_array import simulate_array


@step_command("add-noise", "IN OUT")
def noise(source: Path, out: Path, options: AddNoiseOptions, jobs: Jobs) -> None:
    """Make noisy copies of a data directory."""
    add_noise(source, out, options, jobs)


@step_command("denoise", "IN OUT")
def denoise(source: Path, out: Path, denoiser: Denoiser, reading: Reading, jobs: Jobs) -> None:
    """Remove noise from single-channel audio."""
    enhance(DataDir(source), out, denoiser, reading, jobs)


@step_command("beamform", "IN... OUT")
def array(sources: list[Path], out: Path, settings: BeamformingOptions, array_input: ArrayInput, jobs: Jobs) -> None:
    """Make one channel of a microphone array's.

    IN has multi-channel recordings, several files on each line of wav.scp, or ids that differ in a tag such as .CH1.
    Or give one IN for each channel.
    """
    beamform(sources, out, settings, array_input, jobs)


@step_command("simulate-array", "IN OUT")
def simulate(source: Path, out: Path, mixing: ConditionOptions, scene: SceneOptions, jobs: Jobs) -> None:
    """Record a mono corpus with an array in noisy rooms."""
    simulate_array(source, out, mixing, scene, jobs)
