"""Write any mono corpus in CHiME-3's layout, as its tablet would hear it in noisy rooms.

NOISE has the folders train, dev and seen, which split_noise.py writes. ROOMS, if given, has train, dev and test.
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from local.chime3 import lzw
from local.chime3.corpus import ENVIRONMENTS, LANGUAGE_MODEL
from local.common.standin import RATE, Spoken, read_speakers, require_empty
from steps_py.algorithms.array.rooms import Room, play, play_talker, simulate_room
from steps_py.algorithms.arrays import Floats, seeded
from steps_py.algorithms.noise import noise_gain, power
from steps_py.cli.main import run_with_plain_errors
from steps_py.errors import UserError, require
from steps_py.files import write_atomically
from steps_py.kaldi.audio import wav_bytes
from steps_py.kaldi.sources import list_audio
from steps_py.steps.frontend.geometry_file import read_geometry
from steps_py.steps.frontend.noise_source import Noise, find_noises
from steps_py.steps.frontend.scene import SENSOR_NOISE, measured_room
from steps_py.text.streams import text_lines

# The folders of noise and of rooms for each part.
POOLS = {"tr05": ("train", "train"), "dt05": ("dev", "dev"), "et05": ("seen", "test")}
PREAMBLE = "A stand-in for the WSJ trigram. As in that file, a sample header comes first:\n\\data\\\nngram 1=nr\n\n"
_PAUSE, _SESSION_UTTERANCES = RATE, 30


@dataclass
class Recorder:
    audio: Path
    noises: list[Noise]
    rooms: list[Room]
    snr: float

    def noise(self, environment: str, room: Room, length: int, rng: np.random.Generator) -> Floats:
        own = self.noises[ENVIRONMENTS.index(environment) % len(self.noises) :: len(ENVIRONMENTS)]
        kind, taps = own[rng.integers(len(own))], room.noises.shape[2]
        heard = play([kind.draw(length + taps, RATE, rng) for _ in room.noises], room.noises, taps, length)
        return np.asarray(heard + SENSOR_NOISE * heard.std() * rng.standard_normal(heard.shape, np.float32))

    def session(self, speech: Floats, environment: str, rng: np.random.Generator) -> Floats:
        """The headset, then the six microphones."""
        room = self.rooms[rng.integers(len(self.rooms))]
        talker = play_talker(speech, room.talkers[None, rng.integers(len(room.talkers))])
        noise = self.noise(environment, room, len(speech), rng)
        level = power(talker[4], RATE, 80) * len(speech) / np.count_nonzero(speech)
        mixture = talker + noise_gain(level, power(noise[4], RATE, 80), self.snr + rng.uniform(-3, 3)) * noise
        return np.vstack([speech / max(1, np.abs(speech).max()), 0.7 * mixture / np.abs(mixture).max()])

    def write(self, name: str, channels: Floats, first: int) -> None:
        for number in range(first, 7):
            write_atomically(self.audio / f"{name}.CH{number}.wav", wav_bytes(channels[number - 7], RATE))


def record_set(
    recorder: Recorder, part: str, kind: str, sessions: list[tuple[str, str, dict[str, Spoken]]]
) -> list[Any]:
    """Returns its annotations. Only real sessions are kept whole, as in the corpus."""
    annotations = []
    for number, (speaker, environment, spoken) in enumerate(sessions):
        pieces, name = [one.samples() for one in spoken.values()], f"{speaker}_150101_{number:03d}_{environment}"
        speech = np.concatenate([np.pad(piece, (_PAUSE, 0)) for piece in pieces])
        channels, end = recorder.session(speech, environment, seeded(part, kind, number)), 0
        if kind == "real":
            recorder.write(f"embedded/{name}", channels, 0)
        for (wsj_id, one), piece in zip(spoken.items(), pieces, strict=True):
            start, end = end + _PAUSE, end + _PAUSE + len(piece)
            base = f"isolated/{part}_{environment.lower()}_{kind}/{speaker}_{wsj_id}_{environment}"
            recorder.write(base, channels[:, start:end], int(kind == "simu"))
            entry: dict[str, object] = {"speaker": speaker, "wsj_name": wsj_id, "environment": environment}
            entry |= {"wavfile": name, "start": start / RATE, "end": end / RATE} if kind == "real" else {}
            annotations.append(entry | ({} if (part, kind) == ("tr05", "simu") else {"dot": one.text.capitalize()}))
    return annotations


def plan_sessions(speakers: list[list[Spoken]], letter: str) -> list[tuple[str, str, dict[str, Spoken]]]:
    """Each session is a speaker, an environment, and utterances by WSJ id."""
    if len(speakers) > 1296 or max(map(len, speakers)) > 10_000:
        raise UserError("CHiME-3's names have room for 1296 speakers in a set, with 10,000 utterances each.")
    sessions = []
    for number, spoken in enumerate(speakers):
        speaker, count = letter + np.base_repr(number, 36).zfill(2), max(2, -(-len(spoken) // _SESSION_UTTERANCES))
        for turn in range(min(count, len(spoken))):
            members = {f"{speaker}C{index:04d}": spoken[index] for index in range(turn, len(spoken), count)}
            sessions.append((speaker, ENVIRONMENTS[(2 * number + turn) % len(ENVIRONMENTS)], members))
    return sessions


def read_rooms(args: argparse.Namespace, pool: str) -> list[Room]:
    if not args.rooms:
        geometry = read_geometry("chime3")
        return [
            simulate_room(geometry, RATE, t60, 0.002, seeded(pool, t60))
            for t60 in np.linspace(0.15, 0.3, args.num_rooms)
        ]
    files = list_audio(require(args.rooms / pool, "--rooms needs the folders train, dev and test."))
    rooms = [measured_room((file,), RATE, args.response_samples, args.talker_positions) for file in files]
    if not rooms or any(room.talkers.shape[1] != 6 for room in rooms):
        raise UserError(f"{args.rooms / pool} must hold audio files of six channels.")
    return rooms


def write_training_sources(
    recorder: Recorder, sessions: list[tuple[str, str, dict[str, Spoken]]], seconds: int
) -> list[Any]:
    """Clean speech and backgrounds. Returns the annotations of the first."""
    for environment in ENVIRONMENTS:
        for number, rng in enumerate(seeded("background", environment).spawn(4)):
            noise = recorder.noise(environment, recorder.rooms[number % len(recorder.rooms)], seconds * RATE // 4, rng)
            recorder.write(f"backgrounds/BGD_150101_{number:03d}_{environment}", 0.5 * noise / np.abs(noise).max(), 1)
    entries = []
    for speaker, _, spoken in sessions:
        for wsj_id, one in spoken.items():
            path = recorder.audio / f"isolated/tr05_org/{speaker}_{wsj_id}_ORG.wav"
            write_atomically(path, wav_bytes(one.samples(), RATE))
            entries.append({"speaker": speaker, "wsj_name": wsj_id, "environment": "ORG", "dot": one.text.capitalize()})
    return entries


def write_standin(args: argparse.Namespace) -> None:
    require_empty(args.out)
    data, annotations = args.out / "data", {}
    model = "".join(f"{line}\n" for line in text_lines(require(args.lm, "Give an ARPA file.")))
    write_atomically(data / LANGUAGE_MODEL, lzw.compress((PREAMBLE + model).encode()))
    for (part, (noise, rooms)), source, letter in zip(
        POOLS.items(), (args.train, args.dev, args.test), "TDE", strict=True
    ):
        noises = find_noises(str(require(args.noise / noise, "NOISE needs the folders train, dev and seen.")))
        recorder = Recorder(data / "audio/16kHz", noises, read_rooms(args, rooms), args.snr)
        real = simulated = plan_sessions(list(read_speakers(source).values()), letter)
        if part == "tr05":
            real, simulated = real[: len(real) // 5 + 1], real[len(real) // 5 + 1 :]
            annotations["tr05_org"] = write_training_sources(recorder, simulated, args.background_seconds)
        for kind, sessions in (("real", real), ("simu", simulated)):
            annotations[f"{part}_{kind}"] = record_set(recorder, part, kind, sessions)
    for name, entries in annotations.items():
        write_atomically(data / f"annotations/{name}.json", json.dumps(entries, indent=1))
        if name not in ("tr05_simu", "tr05_org"):
            dots = (f"{e['dot']} ({e['speaker']}_{e['wsj_name']}_{e['environment']})\n" for e in entries)
            write_atomically(data / f"transcriptions/{name}.dot_all", "".join(dots))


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
