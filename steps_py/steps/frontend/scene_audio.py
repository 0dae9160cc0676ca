"""One utterance of simulate-array: the room, the talker, the noise and the microphones' errors."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from steps_py.algorithms.array.geometry import Geometry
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


def record_scene(scene: Scene, excerpt: Excerpt, rng: np.random.Generator) -> tuple[Floats, Diagnostics]:
    """The samples of each microphone, and what was drawn for them."""
    options = scene.options
    rate = excerpt.rate
    speech = excerpt.samples[0]
    # What belongs to a room is drawn from its number, so that it is the same for every utterance there.
    room_rng = seeded("room", scene.seed, scene.room)
    row: Diagnostics = {"noise": scene.noise.name, "snr_db": scene.snr, "room": scene.room + 1}
    if scene.room_files:
        room = measured_room(tuple(scene.room_files), rate, options.response_samples, options.talker_positions)
    else:
        t60 = round(float(room_rng.uniform(options.min_t60, options.max_t60)), 3)
        row["t60_s"] = t60
        room = _simulated_room(scene.geometry, rate, t60, options.position_error_mm / 1000, scene.seed, scene.room)

    def level(channels: Floats) -> float:
        """Mean power over the microphones, during the utterance."""
        powers = [power(channel[excerpt.start : excerpt.end], rate, scene.snr_above_hz) for channel in channels]
        mean = float(np.mean(powers))
        if not mean:
            raise UserError("it, its noise or its room response is silent, so it can have no SNR")
        return mean

    talker_responses = room.talkers
    if not options.moving:
        position = rng.integers(len(room.talkers))
        talker_responses = room.talkers[position : position + 1]
    speech_level = level(excerpt.samples)
    talker = play_talker(speech, talker_responses)
    talker *= noise_gain(speech_level, level(talker), 0)  # as loud as the original

    # Other sources start a response's length early, so that the room is already full of their sound.
    taps = room.noises.shape[2]
    length = len(speech)
    noise_signals = [scene.noise.draw(length + taps, rate, rng) for _ in room.noises]
    noise = play(noise_signals, room.noises, taps, length)
    noise += SENSOR_NOISE * noise.std() * rng.standard_normal(noise.shape, np.float32)
    mixture = talker + noise_gain(speech_level, level(noise), scene.snr) * noise
    if options.competing_db is not None:
        rival_speech = _other_speech(scene.rivals, length + taps, rate, rng)
        rival = play([rival_speech], room.noises[:1], taps, length)
        mixture += noise_gain(speech_level, level(rival), options.competing_db) * rival
    gain_errors_db = room_rng.normal(0, options.gain_error_db, (len(mixture), 1))
    return 10 ** (gain_errors_db / 20) * mixture, row


@lru_cache(maxsize=64)
def _simulated_room(geometry: Geometry, rate: int, t60: float, position_error: float, seed: int, number: int) -> Room:
    return simulate_room(geometry, rate, t60, position_error, seeded(seed, number))


@lru_cache(maxsize=64)
def measured_room(files: tuple[Path, ...], rate: int, samples_each: int | None, talkers: int) -> Room:
    """The first `talkers` responses in the files are the talker's positions, and the rest those of noise."""
    responses: list[Floats] = []
    for file in files:
        with Recording(str(file)) as recording:
            samples = recording.read(0, recording.length)
        if samples_each and recording.length % samples_each:
            raise UserError(f"{file} has {recording.length} samples, no multiple of --response-samples")
        count = recording.length // samples_each if samples_each else 1
        parts = np.split(samples, count, axis=1)
        responses += [resample(part, recording.rate, rate) for part in parts]
    channel_counts = {len(response) for response in responses}
    if len(responses) <= talkers or len(channel_counts) > 1:
        raise UserError(
            f"the room of {files[0]} needs over {talkers} responses (--talker-positions) with equally many channels: "
            "several files in a subfolder, or one that --response-samples divides"
        )
    taps = max(response.shape[1] for response in responses)
    stacked = np.array([np.pad(response, ((0, 0), (0, taps - response.shape[1]))) for response in responses])
    return Room(stacked[:talkers], stacked[talkers:])


def _other_speech(sources: list[Source], length: int, rate: int, rng: np.random.Generator) -> Floats:
    pieces: list[Floats] = []
    while sum(len(piece) for piece in pieces) < length:
        source = sources[rng.integers(len(sources))]
        with Recording(source.location) as recording:
            audio = UtteranceAudio(source, recording)
            pieces.append(resample(audio.read(0, audio.length)[audio.channel(None)], audio.rate, rate))
    return np.concatenate(pieces)[-length:]
