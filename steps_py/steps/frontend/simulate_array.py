"""simulate-array: multi-channel recordings of a mono corpus in noisy rooms."""

import random
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from steps_py.errors import UserError, require
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.sources import list_audio, read_sources
from steps_py.kaldi.split import evenly_spaced
from steps_py.recognition.front_ends.front_end import FrontEnd
from steps_py.steps.frontend.conditions import ConditionOptions, assign_conditions, make_copies
from steps_py.steps.frontend.geometry_file import read_geometry
from steps_py.steps.frontend.noise_source import find_noises
from steps_py.steps.frontend.scene import Scene, SceneOptions

if TYPE_CHECKING:
    import numpy as np

    from steps_py.algorithms.arrays import Diagnostics, Excerpt, Floats

_COMPETING_UTTERANCES = 8


@dataclass(frozen=True)
class ArraySimulator(Scene, FrontEnd):
    name = "simulate-array"
    context_seconds = 0.0

    @property
    def lead_in_seconds(self) -> float:
        return self.options.lead_in

    def block_seconds(self, channels: int, rate: int) -> None:
        """The SNR is that of the whole utterance."""

    def process(self, excerpt: "Excerpt", rng: "np.random.Generator") -> "tuple[Floats, Diagnostics]":
        from steps_py.steps.frontend.scene_audio import record_scene

        return record_scene(self, excerpt, self.reseeded(rng, self.seed))


def simulate_array(source: Path, out: Path, mixing: ConditionOptions, scene: SceneOptions, jobs: Jobs) -> None:
    data = DataDir(source)
    geometry = read_geometry(scene.geometry)
    if scene.min_t60 > scene.max_t60:
        raise UserError("--min-t60 is above --max-t60.")
    if scene.competing_db is not None and len(data.speakers) < 2:
        raise UserError(f"--competing-db needs a second speaker, and {source} has one.")
    rooms = _measured_rooms(scene.rooms) if scene.rooms else [[]] * scene.num_rooms
    conditions = assign_conditions(data, find_noises(mixing.noise), mixing)
    if not mixing.keep_ids:
        conditions = [replace(condition, prefix=f"array-{condition.prefix}") for condition in conditions]
    sources = {audio.utterance: audio for audio in read_sources(data)}
    speakers = list(data.speakers)
    rng = random.Random(mixing.seed)
    simulators = []
    for turn, condition in enumerate(conditions):
        rivals = []
        if scene.competing_db is not None:
            first, second = rng.sample(speakers, 2)
            rival = second if first == condition.speaker else first
            rivals = [sources[key] for key in evenly_spaced(data.speakers[rival], _COMPETING_UTTERANCES)]
        # The extra step after each full round keeps a room from always meeting the same noise.
        room = (turn + turn // len(rooms)) % len(rooms)
        simulators.append(
            ArraySimulator(
                options=scene,
                geometry=geometry,
                room=room,
                room_files=rooms[room],
                noise=condition.noise,
                snr=condition.snr,
                snr_above_hz=mixing.snr_above_hz,
                rivals=rivals,
                seed=mixing.seed,
            )
        )
    room_files = list(chain.from_iterable(rooms))
    make_copies(data, out, conditions, simulators, vars(mixing) | vars(scene), jobs, other_files=room_files)


def _measured_rooms(folder: Path) -> list[list[Path]]:
    rooms: dict[str, list[Path]] = {}
    for path in list_audio(require(folder, "Check --rooms.")):
        rooms.setdefault(path.relative_to(folder).parts[0], []).append(path.absolute())
    if not rooms:
        raise UserError(f"there are no audio files under {folder}.")
    return list(rooms.values())
