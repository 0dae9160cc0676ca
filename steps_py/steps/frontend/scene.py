"""What simulate-array is to record. Nothing here needs numpy, so the step starts quickly."""

from dataclasses import dataclass
from pathlib import Path

from steps_py.algorithms.array.geometry import Geometry
from steps_py.kaldi.sources import Source
from steps_py.options import option, unless, when
from steps_py.steps.frontend.noise_source import Noise


@dataclass(frozen=True)
class SceneOptions:
    geometry: str = option("chime3", "A geometry file, or the name of one in conf/arrays.", needs=[unless("rooms")])
    num_rooms: int = option(8, "How many rooms to simulate.", low=1, needs=[unless("rooms")])
    min_t60: float = option(0.2, "Shortest reverberation time, in s.", low=0.02, high=2, needs=[unless("rooms")])
    max_t60: float = option(0.45, "Longest reverberation time, in s.", low=0.02, high=2, needs=[unless("rooms")])
    position_error_mm: float = option(
        2.0, "Standard deviation of microphone positions.", low=0, high=100, needs=[unless("rooms")]
    )
    rooms: Path | None = option(None, "Measured responses in place of those: a subfolder or file for each room.")
    response_samples: int | None = option(
        None, "--rooms: a file holds responses of this length in a row.", low=1, needs=[when("rooms")]
    )
    talker_positions: int = option(
        1, "--rooms: how many of a room's first responses are the talker's.", low=1, needs=[when("rooms")]
    )
    gain_error_db: float = option(1.0, "Standard deviation of microphone gains.", low=0, high=20)
    moving: bool = option(False, "The talker moves during each utterance.")
    competing_db: float | None = option(None, "Add another speaker of the data, this many dB below the talker.")
    lead_in: float = option(0.8, "Seconds of noise before each utterance, which segments skips.", low=0, high=10)


@dataclass(frozen=True)
class Scene:
    """The surroundings of one copy of a speaker."""

    options: SceneOptions
    geometry: Geometry
    room: int
    room_files: list[Path]  # empty for a simulated room
    noise: Noise
    snr: float
    snr_above_hz: float
    rivals: list[Source]  # utterances of the competing speaker, if there is one
    seed: int
