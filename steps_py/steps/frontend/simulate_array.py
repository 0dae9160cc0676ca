"""simulate-array: multi-channel recordings of a mono corpus in noisy rooms."""

import random
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from steps_py.algorithms.array.geometry import Geometry
from steps_py.errors import UserError, require
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.sources import Source, list_audio, read_sources
from steps_py.kaldi.split import evenly_spaced
from steps_py.options import option, unless, when
from steps_py.recognition.front_ends.front_end import FrontEnd
from steps_py.steps.frontend.conditions import ConditionOptions, assign_conditions, make_copies
from steps_py.steps.frontend.geometry_file import read_geometry
from steps_py.steps.frontend.noise_source import Noise, find_noises

if TYPE_CHECKING:
    import numpy as np

    from steps_py.algorithms.arrays import Diagnostics, Excerpt, Floats

_COMPETING_UTTERANCES = 8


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
class ArraySimulator(FrontEnd):
    name = "simulate-array"
    context_seconds = 0.0

    options: SceneOptions
    geometry: Geometry
    room: int
    room_files: list[Path]  # empty for a simulated room
    noise: Noise
    snr: float
    snr_above_hz: float
    rivals: list[Source]
    seed: int

    @property
    def lead_in_seconds(self) -> float:
        return self.options.lead_in

    def block_seconds(self, channels: int, rate: int) -> None:
        """The SNR is that of the whole utterance."""

    def process(self, excerpt: "Excerpt", rng: "np.random.Generator") -> "tuple[Floats, Diagnostics]":
        from steps_py.steps.frontend.scene import record_scene

        return record_scene(self, excerpt, self.reseeded(rng, self.seed))


def simulate_array(source: Path, out: Path, mixing: ConditionOptions, scene: SceneOptions, jobs: Jobs) -> None:
    data, geometry = DataDir(source), read_geometry(scene.geometry)
    if scene.min_t60 > scene.max_t60:
        raise UserError("--min-t60 is above --max-t60.")
    if scene.competing_db is not None and len(data.speakers) < 2:
        raise UserError(f"--competing-db needs a second speaker, and {source} has one.")
    rooms = _measured_rooms(scene.rooms) if scene.rooms else [[]] * scene.num_rooms
    conditions = assign_conditions(data, find_noises(mixing.noise), mixing)
    if not mixing.keep_ids:
        conditions = [replace(condition, prefix=f"array-{condition.prefix}") for condition in conditions]
    sources, speakers = {one.utterance: one for one in read_sources(data)}, list(data.speakers)
    rng, simulators = random.Random(mixing.seed), []
    for turn, condition in enumerate(conditions):
        rivals = []
        if scene.competing_db is not None:
            rival = next(speaker for speaker in rng.sample(speakers, 2) if speaker != condition.speaker)
            rivals = [sources[key] for key in evenly_spaced(data.speakers[rival], _COMPETING_UTTERANCES)]
        room = (turn + turn // len(rooms)) % len(rooms)
        noise = (condition.noise, condition.snr, mixing.snr_above_hz)
        simulators.append(ArraySimulator(scene, geometry, room, rooms[room], *noise, rivals, mixing.seed))
    room_files = [path for files in rooms for path in files]
    make_copies(data, out, conditions, simulators, vars(mixing) | vars(scene), jobs, other_files=room_files)


def _measured_rooms(folder: Path) -> list[list[Path]]:
    rooms: dict[str, list[Path]] = {}
    for path in list_audio(require(folder, "Check --rooms.")):
        rooms.setdefault(path.relative_to(folder).parts[0], []).append(path.absolute())
    if not rooms:
        raise UserError(f"there are no audio files under {folder}.")
    return list(rooms.values())
