"""Write any mono corpus and a folder of noise in Speecon's layout, with four environments and up to four channels."""

import argparse
from pathlib import Path

import numpy as np

from local.common.standin import RATE, Spoken, read_speakers, require_empty
from local.speecon.corpus import ENVIRONMENTS
from steps_py.algorithms.arrays import Floats, seeded
from steps_py.algorithms.nnet.augment import reverberate, synthetic_response
from steps_py.algorithms.noise import colour, noise_gain, power
from steps_py.cli.main import run_with_plain_errors
from steps_py.errors import UserError
from steps_py.files import read_fields, write_atomically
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
OTHER_CODES = (*(f"S{n:02d}" for n in range(1, 31)), *(f"Y{n:02d}" for n in range(1, 100)), *map(str, range(100, 1000)))


def noise_of_sessions(folder: Path, environments: list[str]) -> list[Floats]:
    """Each session gets a stretch of its own, so that test sessions share no noise with training ones."""
    files, stretches = list_audio(folder), {}
    if len(files) < len(ENVIRONMENTS):
        raise UserError(f"{folder} needs at least {len(ENVIRONMENTS)} noise recordings, one for each environment.")
    for turn, environment in enumerate(ENVIRONMENTS):
        pieces = []
        for file in files[turn :: len(ENVIRONMENTS)]:
            with Recording(str(file)) as recording:
                pieces.append(resample(recording.read(0, recording.length)[0], recording.rate, RATE))
        stretches[environment] = iter(np.array_split(np.concatenate(pieces), max(1, environments.count(environment))))
    return [next(stretches[environment]) for environment in environments]


def record(speech: Floats, noise: Floats, snr: float, session: int, channel: int, rng: np.random.Generator) -> Floats:
    if channel:
        heard = reverberate(speech, synthetic_response(RATE, seeded("room", session, channel)))
        speech = colour(heard, RATE, 8, seeded("microphone", channel))
    noise = noise.take(np.arange(len(speech)) + rng.integers(len(noise)), mode="wrap")
    mixture = speech + noise_gain(power(speech, RATE, 80), power(noise, RATE, 80) + 1e-20, snr) * noise
    return np.asarray(mixture / max(1, np.abs(mixture).max()))


def write_session(
    folder: Path,
    session: int,
    speaker: int,
    environment: str,
    spoken: list[Spoken],
    noise: Floats,
    args: argparse.Namespace,
) -> None:
    digits = {form.lower() for forms in read_fields(args.digits) for form in forms}
    rng, digit_codes, other_codes = seeded("session", session), iter(DIGIT_CODES), iter(OTHER_CODES)
    snrs = np.array(SNRS[environment][: args.channels]) + rng.normal(0, 3)
    for one in spoken[: len(OTHER_CODES)]:
        text, speech = one.text.lower(), one.samples()
        code = (digits.issuperset(text.split()) and next(digit_codes, "")) or next(other_codes)
        stem = f"SA{session:03d}{code}.{args.language}"
        for channel, snr in enumerate(snrs.tolist()):
            samples = record(speech, noise, snr, session, channel, rng)
            write_atomically(folder / f"{stem}{channel}", to_pcm(samples).tobytes())
        lines = [
            *("LHD: SAM, 6.1", "DBN: stand-in", f"SES: {session:03d}", f"CCD: {code}", "BEG: 0", f"END: {len(speech)}"),
            *(f"SAM: {RATE}", "SNB: 2", "SBF: lohi", f"NCH: {args.channels}", f"SCD: {speaker:03d}"),
            f"SCC: ENV={environment}, PLC=",
            "SNQ: " + ", ".join(f"CHN{channel}={snr:.1f}" for channel, snr in enumerate(snrs)),
            *("LBD:", f"LBR: 0,{len(speech)},,,,{text}"),
            f"LBO: 0,,{len(speech)},{'[sta] ' * (environment == 'CAR')}{text}",
            "ELF:",
        ]
        write_atomically(folder / f"{stem}O", encoded(lines, args.encoding))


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
    require_empty(args.out)
    speakers, dictionary = list(read_speakers(args.data).values()), read_dictionary(args.dict)
    sessions = [(speaker, turn) for speaker in range(len(speakers)) for turn in range(args.sessions)][:1000]
    environments = [TURNS[(speaker + turn) % len(TURNS)] for speaker, turn in sessions]
    root, noises = args.out / f"ADULT1{args.language}", noise_of_sessions(args.noise, environments)
    for session, (speaker, _) in enumerate(sessions):
        folder = root / f"BLOCK{session // 10:02d}/SES{session:03d}"
        write_session(folder, session, speaker, environments[session], speakers[speaker], noises[session], args)
    silence, lexicon = {phone for line in dictionary.silence for phone in line}, dict[str, list[str]]()
    for entry in (entry for entry in dictionary.lexicon if not silence.issuperset(entry.phones)):
        lexicon.setdefault(entry.word.lower(), []).append(" ".join(entry.phones))
    rows = ["\t".join([word, "1", *variants]) for word, variants in lexicon.items()]
    write_atomically(root / "TABLE/LEXICON.TBL", encoded(["Orthography\tFrequency\tSAMPA", *rows], args.encoding))


if __name__ == "__main__":
    run_with_plain_errors(main)
