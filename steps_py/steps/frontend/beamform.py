"""beamform: one channel from many."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from steps_py.algorithms.array.settings import BeamformingOptions
from steps_py.jobs.launcher import Jobs
from steps_py.options import option, when
from steps_py.recognition.front_ends.beamformer import Beamformer
from steps_py.steps.frontend.array_input import open_array_data
from steps_py.steps.frontend.driver import Reading, enhance
from steps_py.steps.frontend.geometry_file import read_geometry


@dataclass(frozen=True)
class ArrayInput:
    geometry: str = option(
        "chime3", "srp-mvdr: a geometry file, or the name of one in conf/arrays.", needs=[when("method", "srp-mvdr")]
    )
    whole_recordings: bool = option(False, "Process recordings rather than segments, and keep the segments file.")


def beamform(
    sources: Sequence[Path], out: Path, settings: BeamformingOptions, array_input: ArrayInput, jobs: Jobs
) -> None:
    geometry = read_geometry(array_input.geometry) if settings.method == "srp-mvdr" else None
    reading = Reading(array_input.whole_recordings)
    enhance(open_array_data(sources), out, Beamformer(settings, geometry), reading, jobs, sources[1:])
