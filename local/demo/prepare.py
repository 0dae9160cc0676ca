"""Connected digits for the demo, strung together from the synthetic voices in word_bank/.

Writes OUT/dict and the data directories train_clean, dev_clean and test_clean, which share no voice.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
import soundfile

from steps_py.algorithms.arrays import Floats, seeded
from steps_py.cli.main import run_with_plain_errors
from steps_py.errors import UserError
from steps_py.files import read_text, write_atomically
from steps_py.jobs.digests import content_digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import open_step
from steps_py.kaldi.audio import resample, wav_bytes
from steps_py.kaldi.dictionary import Pronunciation, write_dictionary
from steps_py.kaldi.tables import read_table, write_table
from steps_py.steps.data.corpus import Utterance, write_corpus

BANK = Path(__file__).parent / "word_bank"
LEXICON = {
    "<UNK>": "SIL",
    "ZERO": "Z IY R OW",
    "ONE": "W AH N",
    "TWO": "T UW",
    "THREE": "TH R IY",
    "FOUR": "F AO R",
    "FIVE": "F AY V",
    "SIX": "S IH K S",
    "SEVEN": "S EH V AH N",
    "EIGHT": "EY T",
    "NINE": "N AY N",
    "OH": "OW",
}
# Voices are dealt out in this order, over and over.
SETS = ("train", "train", "test", "train", "train", "dev", "train", "test", "train", "train")


def read_bank() -> tuple[list[dict[str, Floats]], int]:
    """The samples of each word in each voice, and their rate."""
    # Decoders of Vorbis round differently, and the published figures are with this one.
    samples, rate = soundfile.read(BANK / "words.ogg", dtype="float32")
    voices: dict[str, dict[str, Floats]] = {}
    for row in csv.DictReader(read_text(BANK / "index.tsv").splitlines(), delimiter="\t"):
        voices.setdefault(row["voice"], {})[row["word"]] = samples[int(row["start"]) : int(row["end"])]
    return list(voices.values()), rate


def say_digits(voice: dict[str, Floats], rate: int, rng: np.random.Generator) -> tuple[list[str], Floats]:
    """No word sounds the same twice: each gets a speed and a level of its own."""
    words = [str(word) for word in rng.choice(list(voice), rng.integers(3, 8))]
    pieces: list[Floats] = [np.zeros(int(rate * rng.uniform(0.25, 0.45)))]
    for word in words:
        stretch = rng.uniform(0.92, 1.08)
        level = rng.uniform(0.3, 0.7)
        pause_seconds = rng.choice([0, 0.02, 0.05, 0.2])
        pieces.append(resample(voice[word], rate, int(rate * stretch)) * level)
        pieces.append(np.zeros(int(rate * pause_seconds)))
    samples = np.concatenate([*pieces, np.zeros(rate // 4)])
    # Digital silence would give Gaussians with no variance.
    return words, samples + rng.normal(0, 3e-4, len(samples))


def synthesise(folder: Path, voices: int, utterances: int) -> None:
    bank, rate = read_bank()
    if not len(SETS) <= voices <= len(bank) or utterances < 1:
        raise UserError(f"give {len(SETS)} to {len(bank)} voices, and at least one utterance for each.")
    text = {}
    for number, voice in enumerate(bank[:voices]):
        for count in range(utterances):
            key = f"v{number:02d}-{count:03d}"
            words, samples = say_digits(voice, rate, seeded(key))
            write_atomically(folder / "wav" / f"{key}.wav", wav_bytes(samples, rate))
            text[key] = " ".join(words)
    write_table(folder / "text", text)


def prepare(out: Path, voices: int, utterances: int) -> None:
    corpus = out / "corpus"
    options = {"voices": voices, "utterances": utterances}
    inputs = {"bank": content_digest([BANK / "index.tsv", BANK / "words.ogg"])}
    with open_step("synthesise", StepOutput(corpus, "text"), options, inputs) as step:
        if step:
            synthesise(step.staging, voices, utterances)

    sets: dict[str, list[Utterance]] = {name: [] for name in SETS}
    for key, words in read_table(corpus / "text").items():
        speaker = key.partition("-")[0]
        turn = int(speaker.removeprefix("v")) % len(SETS)
        sets[SETS[turn]].append(Utterance(speaker, key, corpus / "wav" / f"{key}.wav", words))
    for name, members in sets.items():
        write_corpus("demo_prepare", members, out / f"{name}_clean", Jobs(1))

    lexicon = [Pronunciation(word, tuple(phones.split())) for word, phones in LEXICON.items()]
    write_dictionary(out / "dict", lexicon, ["SIL"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voices", type=int, default=60)
    parser.add_argument("--utterances", type=int, default=8)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    prepare(args.out, args.voices, args.utterances)


if __name__ == "__main__":
    run_with_plain_errors(main)
