"""One utterance of simulate-array: the room, the talker, the noise and the microphones' errors."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from steps_py.algorithms.array.rooms import Room, play, play_talker, simulate_room
from steps_py.algorithms.arrays import Diagnostics, Excerpt, Floats, seeded
from steps_py.algorithms.noise import noise_gain, power
from steps_py.errors import UserError
from steps_py.kaldi.audio import Recording, resample
from steps_py.kaldi.sources import Source
from steps_py.kaldi.utterance_audio import UtteranceAudio
from steps_py.steps.frontend.scene import Scene

# Each microphone's own hiss, relative to the noise in the room.
SENSOR_NOISE = 0.03

_simulated_room = lru_cache(maxsize=64)(
    lambda geometry, rate, t60, error, key: simulate_room(geometry, rate, t60, error, seeded(*key))
)


def record_scene(scene: Scene, excerpt: Excerpt, rng: np.random.Generator) -> tuple[Floats, Diagnostics]:
    options = scene.options
    rate = excerpt.rate
    speech = excerpt.samples[0]
    room_rng = seeded("room", scene.seed, scene.room)
    row: Diagnostics = {"noise": scene.noise.name, "snr_db": scene.snr, "room": scene.room + 1}
    if scene.room_files:
        room = measured_room(tuple(scene.room_files), rate, options.response_samples, options.talker_positions)
    else:
        row["t60_s"] = t60 = round(float(room_rng.uniform(options.min_t60, options.max_t60)), 3)
        room = _simulated_room(scene.geometry, rate, t60, options.position_error_mm / 1000, (scene.seed, scene.room))

    def level(samples: Floats) -> float:
        """Mean power over the microphones, during the utterance."""
        value = np.mean([power(one[excerpt.start : excerpt.end], rate, scene.snr_above_hz) for one in samples])
        if not value:
            raise UserError("it, its noise or its room response is silent, so it can have no SNR")
        return float(value)

    path = room.talkers if options.moving else room.talkers[None, rng.integers(len(room.talkers))]
    wanted = level(excerpt.samples)
    talker = play_talker(speech, path)
    talker *= noise_gain(wanted, level(talker), 0)
    taps = room.noises.shape[2]
    length = len(speech)
    noise = play([scene.noise.draw(length + taps, rate, rng) for _ in room.noises], room.noises, taps, length)
    noise += SENSOR_NOISE * noise.std() * rng.standard_normal(noise.shape, np.float32)
    mixture = talker + noise_gain(wanted, level(noise), scene.snr) * noise
    if options.competing_db is not None:
        rival = play([_other_speech(scene.rivals, length + taps, rate, rng)], room.noises[:1], taps, length)
        mixture += noise_gain(wanted, level(rival), options.competing_db) * rival
    gains = 10 ** (room_rng.normal(0, options.gain_error_db, (len(mixture), 1)) / 20)
    return gains * mixture, row


@lru_cache(maxsize=64)
def measured_room(files: tuple[Path, ...], rate: int, samples_each: int | None, talkers: int) -> Room:
    responses: list[Floats] = []
    for file in files:
        with Recording(str(file)) as recording:
            samples = recording.read(0, recording.length)
        if recording.length % (samples_each or 1):
            raise UserError(f"{file} has {recording.length} samples, no multiple of --response-samples")
        parts = np.split(samples, recording.length // (samples_each or recording.length), axis=1)
        responses += [resample(part, recording.rate, rate) for part in parts]
    if len(responses) <= talkers or len({len(one) for one in responses}) > 1:
        raise UserError(
            f"the room of {files[0]} needs over {talkers} responses (--talker-positions) with equally many channels: "
            "several files in a subfolder, or one that --response-samples divides"
        )
    taps = max(one.shape[1] for one in responses)
    stacked = np.array([np.pad(one, ((0, 0), (0, taps - one.shape[1]))) for one in responses])
    return Room(stacked[:talkers], stacked[talkers:])


def _other_speech(sources: list[Source], length: int, rate: int, rng: np.random.Generator) -> Floats:
    pieces: list[Floats] = []
    while sum(map(len, pieces)) < length:
        source = sources[rng.integers(len(sources))]
        with Recording(source.location) as recording:
            audio = UtteranceAudio(source, recording)
            pieces.append(resample(audio.read(0, audio.length)[audio.channel(None)], audio.rate, rate))
    return np.concatenate(pieces)[-length:]
