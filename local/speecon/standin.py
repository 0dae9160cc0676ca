"""Write any mono corpus and a folder of noise in Speecon's layout, with four environments and up to four channels."""

import argparse
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from local.common.standin import RATE, SourceUtterance, new_corpus, read_samples, read_speakers
from local.speecon.corpus import ENVIRONMENTS, read_digits
from steps_py.algorithms.arrays import Floats, seeded
from steps_py.algorithms.nnet.augment import reverberate, synthetic_response
from steps_py.algorithms.noise import colour, noise_gain, power
from steps_py.cli.main import run_with_plain_errors
from steps_py.errors import UserError
from steps_py.files import write_atomically
from steps_py.kaldi.audio import Recording, resample, to_pcm
from steps_py.kaldi.dictionary import read_dictionary
from steps_py.kaldi.sources import list_audio

# Sessions go round in about the corpus's own proportions. The SNRs of channels 0 and 1 follow the paper's Table 2.
TURNS = ("OFFICE", "PUBLIC_PLACE", "CAR", "OFFICE", "PUBLIC_PLACE", "ENTERTAINMENT", "OFFICE", "CAR")
SNRS = {
    "OFFICE": (27, 20, 16, 12),
    "ENTERTAINMENT": (26, 19, 14, 10),
    "CAR": (13, 8, 6, 4),
    "PUBLIC_PLACE": (19, 13, 9, 6),
}
DIGIT_CODES = ("CC1", "CC2", "CC3", "CC4", "CB1", "CB2", "CI1", "CI2", "CI3", "CI4")
OTHER_CODES = (
    [f"S{number:02d}" for number in range(1, 31)]
    + [f"Y{number:02d}" for number in range(1, 100)]
    + [str(number) for number in range(100, 1000)]
)
_MOST_SESSIONS = 1000  # their names have three digits
_SNR_ABOVE_HZ = 80


@dataclass(frozen=True)
class StandinSession:
    number: int
    speaker: int
    environment: str
    utterances: list[SourceUtterance]


def plan_sessions(speakers: list[list[SourceUtterance]], sessions_of_a_speaker: int) -> list[StandinSession]:
    sessions: list[StandinSession] = []
    for speaker, utterances in enumerate(speakers):
        for turn in range(sessions_of_a_speaker):
            environment = TURNS[(speaker + turn) % len(TURNS)]
            sessions.append(StandinSession(len(sessions), speaker, environment, utterances[: len(OTHER_CODES)]))
    return sessions[:_MOST_SESSIONS]


def read_noise(file: Path) -> Floats:
    with Recording(str(file)) as recording:
        return resample(recording.read(0, recording.length)[0], recording.rate, RATE)


def noise_of_sessions(folder: Path, sessions: list[StandinSession]) -> dict[int, Floats]:
    """Each session gets a stretch of its own, so that test sessions share no noise with training ones."""
    files = list_audio(folder)
    if len(files) < len(ENVIRONMENTS):
        raise UserError(f"{folder} needs at least {len(ENVIRONMENTS)} noise recordings, one for each environment.")
    stretches: dict[int, Floats] = {}
    for turn, environment in enumerate(ENVIRONMENTS):
        numbers = [session.number for session in sessions if session.environment == environment]
        if numbers:
            noise = np.concatenate([read_noise(file) for file in files[turn :: len(ENVIRONMENTS)]])
            stretches.update(zip(numbers, np.array_split(noise, len(numbers)), strict=True))
    return stretches


def record(speech: Floats, noise: Floats, snr: float, session: int, channel: int, rng: np.random.Generator) -> Floats:
    """Channel 0 is a headset. The others get a room for each session, and a microphone of their own."""
    if channel > 0:
        reverberant = reverberate(speech, synthetic_response(RATE, seeded("room", session, channel)))
        speech = colour(reverberant, RATE, 8, seeded("microphone", channel))
    start = rng.integers(len(noise))
    noise = noise.take(start + np.arange(len(speech)), mode="wrap")
    speech_power = power(speech, RATE, _SNR_ABOVE_HZ)
    noise_power = power(noise, RATE, _SNR_ABOVE_HZ) + 1e-20
    mixture = speech + noise_gain(speech_power, noise_power, snr) * noise
    return np.asarray(mixture / max(1, np.abs(mixture).max()))


def label_lines(session: StandinSession, code: str, text: str, length: int, snrs: list[float]) -> list[str]:
    qualities = ", ".join(f"CHN{channel}={snr:.1f}" for channel, snr in enumerate(snrs))
    noise_mark = "[sta] " if session.environment == "CAR" else ""
    return [
        "LHD: SAM, 6.1",
        "DBN: stand-in",
        f"SES: {session.number:03d}",
        f"CCD: {code}",
        "BEG: 0",
        f"END: {length}",
        f"SAM: {RATE}",
        "SNB: 2",
        "SBF: lohi",
        f"NCH: {len(snrs)}",
        f"SCD: {session.speaker:03d}",
        f"SCC: ENV={session.environment}, PLC=",
        f"SNQ: {qualities}",
        "LBD:",
        f"LBR: 0,{length},,,,{text}",
        f"LBO: 0,,{length},{noise_mark}{text}",
        "ELF:",
    ]


def write_session(
    root: Path, session: StandinSession, noise: Floats, digits: set[str], args: argparse.Namespace
) -> None:
    folder = root / f"BLOCK{session.number // 10:02d}/SES{session.number:03d}"
    rng = seeded("session", session.number)
    snr_offset = rng.normal(0, 3)
    snrs = [snr + snr_offset for snr in SNRS[session.environment][: args.channels]]
    free_digit_codes = list(DIGIT_CODES)
    free_other_codes = list(OTHER_CODES)
    for utterance in session.utterances:
        text = utterance.text.lower()
        is_digit_item = free_digit_codes and digits.issuperset(text.split())
        code = free_digit_codes.pop(0) if is_digit_item else free_other_codes.pop(0)
        stem = f"SA{session.number:03d}{code}.{args.language}"
        speech = read_samples(utterance.source)
        for channel, snr in enumerate(snrs):
            samples = record(speech, noise, snr, session.number, channel, rng)
            write_atomically(folder / f"{stem}{channel}", to_pcm(samples).tobytes())
        label = label_lines(session, code, text, len(speech), snrs)
        write_atomically(folder / f"{stem}O", encoded(label, args.encoding))


def lexicon_lines(dict_dir: Path) -> list[str]:
    dictionary = read_dictionary(dict_dir)
    silence = set(chain.from_iterable(dictionary.silence))
    variants: dict[str, list[str]] = {}
    for entry in dictionary.lexicon:
        if not silence.issuperset(entry.phones):
            variants.setdefault(entry.word.lower(), []).append(" ".join(entry.phones))
    rows = ["\t".join([word, "1", *pronunciations]) for word, pronunciations in variants.items()]
    return ["Orthography\tFrequency\tSAMPA", *rows]


def encoded(lines: list[str], encoding: str) -> bytes:
    try:
        return "".join(f"{line}\r\n" for line in lines).encode(encoding)
    except (UnicodeEncodeError, LookupError) as error:
        raise UserError(f"the text cannot be written in {encoding} ({error}). Give another --encoding.") from None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--language", default="CS", type=str.upper)
    parser.add_argument("--encoding", default="iso-8859-2")
    parser.add_argument("--digits", type=Path, required=True, help="a line for each digit, with its spoken forms")
    parser.add_argument("--channels", type=int, choices=range(1, 5), default=2)
    parser.add_argument("--sessions", type=int, choices=range(1, 9), default=2, help="for each speaker")
    parser.add_argument("data", type=Path, help="a data directory")
    parser.add_argument("dict", type=Path, help="its dict directory")
    parser.add_argument("noise", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    digits = set(read_digits(args.digits))
    sessions = plan_sessions(read_speakers(args.data), args.sessions)
    noises = noise_of_sessions(args.noise, sessions)
    with new_corpus(args.out, f"ADULT1{args.language}") as root:
        write_atomically(root / "TABLE/LEXICON.TBL", encoded(lexicon_lines(args.dict), args.encoding))
        for session in sessions:
            write_session(root, session, noises[session.number], digits, args)


if __name__ == "__main__":
    run_with_plain_errors(main)
