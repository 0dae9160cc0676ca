"""Write any mono corpus in CHiME-3's layout, as its tablet would record it in noisy rooms.

NOISE has the folders train, dev and seen, which local.common.split_noise writes.
ROOMS, if given, has train, dev and test.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from local.chime3 import lzw
from local.chime3.corpus import ENVIRONMENTS, HEADSET, LANGUAGE_MODEL, SINGLE_CHANNEL, TABLET_CHANNELS
from local.common.standin import RATE, SourceUtterance, new_corpus, read_samples, read_speakers
from steps_py.algorithms.array.rooms import Room, play, play_talker, simulate_room
from steps_py.algorithms.arrays import Floats, seeded
from steps_py.algorithms.noise import noise_gain, power
from steps_py.cli.main import run_with_plain_errors
from steps_py.errors import UserError, require
from steps_py.files import write_atomically
from steps_py.kaldi.audio import wav_bytes
from steps_py.kaldi.sources import list_audio
from steps_py.rounding import divide_up
from steps_py.steps.frontend.geometry_file import read_geometry
from steps_py.steps.frontend.noise_source import Noise, find_noises
from steps_py.steps.frontend.scene_audio import SENSOR_NOISE, measured_room
from steps_py.text.streams import text_lines

PREAMBLE = "A stand-in for the WSJ trigram. As in that file, a sample header comes first:\n\\data\\\nngram 1=nr\n\n"
_PAUSE_SAMPLES = RATE
_MOST_SESSION_UTTERANCES = 30
_BACKGROUNDS_OF_AN_ENVIRONMENT = 4
_SNR_ABOVE_HZ = 80
_WITH_HEADSET = (HEADSET, *TABLET_CHANNELS)

Annotation = dict[str, str | float]


class CorpusPart(NamedTuple):
    name: str
    speaker_letter: str
    noise_folder: str
    room_folder: str


PARTS = (
    CorpusPart("tr05", "T", "train", "train"),
    CorpusPart("dt05", "D", "dev", "dev"),
    CorpusPart("et05", "E", "seen", "test"),
)


@dataclass(frozen=True)
class TabletSession:
    speaker: str
    environment: str
    utterances: dict[str, SourceUtterance]  # by WSJ id


@dataclass(frozen=True)
class TabletRecorder:
    audio_folder: Path
    noises: list[Noise]
    rooms: list[Room]
    snr: float

    def record_noise(self, environment: str, room: Room, length: int, rng: np.random.Generator) -> Floats:
        """The kinds of noise are dealt out to the environments in turn."""
        first = ENVIRONMENTS.index(environment) % len(self.noises)
        kinds = self.noises[first :: len(ENVIRONMENTS)]
        kind = kinds[rng.integers(len(kinds))]
        taps = room.noises.shape[2]
        sources = [kind.draw(length + taps, RATE, rng) for _ in room.noises]
        noise = play(sources, room.noises, taps, length)
        sensor_noise = SENSOR_NOISE * noise.std() * rng.standard_normal(noise.shape, np.float32)
        return np.asarray(noise + sensor_noise)

    def record_speech(self, speech: Floats, environment: str, rng: np.random.Generator) -> Floats:
        """The headset, then the six microphones."""
        room = self.rooms[rng.integers(len(self.rooms))]
        position = rng.integers(len(room.talkers))
        talker = play_talker(speech, room.talkers[None, position])
        noise = self.record_noise(environment, room, len(speech), rng)
        reference = TABLET_CHANNELS.index(SINGLE_CHANNEL)
        # The pauses between the utterances do not count towards the power of the speech.
        speech_power = power(talker[reference], RATE, _SNR_ABOVE_HZ) * len(speech) / np.count_nonzero(speech)
        noise_power = power(noise[reference], RATE, _SNR_ABOVE_HZ)
        mixture = talker + noise_gain(speech_power, noise_power, self.snr + rng.uniform(-3, 3)) * noise
        headset = speech / max(1, np.abs(speech).max())
        return np.vstack([headset, 0.7 * mixture / np.abs(mixture).max()])

    def write(self, name: str, samples: Floats, channels: tuple[int, ...]) -> None:
        for channel, row in zip(channels, samples, strict=True):
            write_atomically(self.audio_folder / f"{name}.CH{channel}.wav", wav_bytes(row, RATE))


def record_set(recorder: TabletRecorder, part: str, kind: str, sessions: list[TabletSession]) -> list[Annotation]:
    """As in the corpus, only real sessions are kept whole and have the headset, and tr05_simu has no transcripts."""
    annotations = []
    for number, session in enumerate(sessions):
        environment = session.environment
        pieces = {wsj_id: read_samples(utterance.source) for wsj_id, utterance in session.utterances.items()}
        speech = np.concatenate([np.pad(piece, (_PAUSE_SAMPLES, 0)) for piece in pieces.values()])
        samples = recorder.record_speech(speech, environment, seeded(part, kind, number))
        recording = f"{session.speaker}_150101_{number:03d}_{environment}"
        if kind == "real":
            recorder.write(f"embedded/{recording}", samples, _WITH_HEADSET)
        end = 0
        for wsj_id, utterance in session.utterances.items():
            start = end + _PAUSE_SAMPLES
            end = start + len(pieces[wsj_id])
            name = f"isolated/{part}_{environment.lower()}_{kind}/{session.speaker}_{wsj_id}_{environment}"
            annotation: Annotation = {"speaker": session.speaker, "wsj_name": wsj_id, "environment": environment}
            if kind == "real":
                recorder.write(name, samples[:, start:end], _WITH_HEADSET)
                annotation |= {"wavfile": recording, "start": start / RATE, "end": end / RATE}
            else:
                recorder.write(name, samples[1:, start:end], TABLET_CHANNELS)
            if kind == "real" or part != "tr05":
                annotation["dot"] = utterance.text.capitalize()
            annotations.append(annotation)
    return annotations


def plan_sessions(speakers: list[list[SourceUtterance]], letter: str) -> list[TabletSession]:
    """Each speaker has at least two sessions, in different environments."""
    if len(speakers) > 1296 or max(len(utterances) for utterances in speakers) > 10_000:
        raise UserError("CHiME-3's names have room for 1296 speakers in a set, with 10,000 utterances each.")
    sessions = []
    for number, utterances in enumerate(speakers):
        speaker = letter + np.base_repr(number, 36).zfill(2)
        count = max(2, divide_up(len(utterances), _MOST_SESSION_UTTERANCES))
        for turn in range(min(count, len(utterances))):
            environment = ENVIRONMENTS[(2 * number + turn) % len(ENVIRONMENTS)]
            members = {f"{speaker}C{index:04d}": utterances[index] for index in range(turn, len(utterances), count)}
            sessions.append(TabletSession(speaker, environment, members))
    return sessions


def simulate_rooms(count: int, seed_name: str) -> list[Room]:
    geometry = read_geometry("chime3")
    return [simulate_room(geometry, RATE, t60, 0.002, seeded(seed_name, t60)) for t60 in np.linspace(0.15, 0.3, count)]


def read_rooms(folder: Path, response_samples: int | None, talker_positions: int) -> list[Room]:
    files = list_audio(require(folder, "--rooms needs the folders train, dev and test."))
    rooms = [measured_room((file,), RATE, response_samples, talker_positions) for file in files]
    if not rooms or any(room.talkers.shape[1] != len(TABLET_CHANNELS) for room in rooms):
        raise UserError(f"{folder} must hold audio files of six channels.")
    return rooms


def write_backgrounds(recorder: TabletRecorder, seconds_of_an_environment: int) -> None:
    length = seconds_of_an_environment * RATE // _BACKGROUNDS_OF_AN_ENVIRONMENT
    for environment in ENVIRONMENTS:
        generators = seeded("background", environment).spawn(_BACKGROUNDS_OF_AN_ENVIRONMENT)
        for number, rng in enumerate(generators):
            room = recorder.rooms[number % len(recorder.rooms)]
            noise = recorder.record_noise(environment, room, length, rng)
            name = f"backgrounds/BGD_150101_{number:03d}_{environment}"
            recorder.write(name, 0.5 * noise / np.abs(noise).max(), TABLET_CHANNELS)


def write_clean_speech(audio_folder: Path, sessions: list[TabletSession]) -> list[Annotation]:
    annotations: list[Annotation] = []
    for session in sessions:
        for wsj_id, utterance in session.utterances.items():
            path = audio_folder / f"isolated/tr05_org/{session.speaker}_{wsj_id}_ORG.wav"
            write_atomically(path, wav_bytes(read_samples(utterance.source), RATE))
            text = utterance.text.capitalize()
            annotations.append({"speaker": session.speaker, "wsj_name": wsj_id, "environment": "ORG", "dot": text})
    return annotations


def write_annotations(data: Path, name: str, annotations: list[Annotation]) -> None:
    write_atomically(data / f"annotations/{name}.json", json.dumps(annotations, indent=1))
    if name not in ("tr05_simu", "tr05_org"):
        lines = [f"{one['dot']} ({one['speaker']}_{one['wsj_name']}_{one['environment']})\n" for one in annotations]
        write_atomically(data / f"transcriptions/{name}.dot_all", "".join(lines))


def write_part(data: Path, part: CorpusPart, source: Path, args: argparse.Namespace) -> None:
    noise_folder = require(args.noise / part.noise_folder, "NOISE needs the folders train, dev and seen.")
    if args.rooms:
        rooms = read_rooms(args.rooms / part.room_folder, args.response_samples, args.talker_positions)
    else:
        rooms = simulate_rooms(args.num_rooms, part.room_folder)
    recorder = TabletRecorder(data / "audio/16kHz", find_noises(str(noise_folder)), rooms, args.snr)
    sessions = plan_sessions(read_speakers(source), part.speaker_letter)
    sessions_by_kind = {"real": sessions, "simu": sessions}
    if part.name == "tr05":
        # As in the corpus, about a fifth of the training speech is real.
        real_count = len(sessions) // 5 + 1
        sessions_by_kind = {"real": sessions[:real_count], "simu": sessions[real_count:]}
        write_backgrounds(recorder, args.background_seconds)
        write_annotations(data, "tr05_org", write_clean_speech(recorder.audio_folder, sessions_by_kind["simu"]))
    for kind, members in sessions_by_kind.items():
        write_annotations(data, f"{part.name}_{kind}", record_set(recorder, part.name, kind, members))


def write_standin(args: argparse.Namespace) -> None:
    with new_corpus(args.out, "data") as data:
        lines = text_lines(require(args.lm, "Give an ARPA file."))
        arpa = PREAMBLE + "".join(f"{line}\n" for line in lines)
        write_atomically(data / LANGUAGE_MODEL, lzw.compress(arpa.encode()))
        for part, source in zip(PARTS, (args.train, args.dev, args.test), strict=True):
            write_part(data, part, source, args)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--snr", type=float, default=5, help="the mean, at channel 5")
    parser.add_argument("--background-seconds", type=int, default=120, help="for each environment")
    parser.add_argument("--num-rooms", type=int, default=3, help="to simulate for each part, without --rooms")
    parser.add_argument("--rooms", type=Path, help="files of responses in a row: the talker's, then the noises'")
    parser.add_argument("--response-samples", type=int)
    parser.add_argument("--talker-positions", type=int, default=1)
    for name in ("train", "dev", "test"):
        parser.add_argument(name, type=Path, help="a data directory")
    for name in ("lm", "noise", "out"):
        parser.add_argument(name, type=Path)
    write_standin(parser.parse_args())


if __name__ == "__main__":
    run_with_plain_errors(main)
