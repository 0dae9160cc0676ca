"""Connected digits for the demo, strung together from the synthetic voices in word_bank/.

Writes OUT/dict and the data directories train_clean, dev_clean and test_clean, which share no voice.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from steps_py.algorithms.arrays import Floats, seeded
from steps_py.cli.main import run_with_plain_errors
from steps_py.errors import UserError
from steps_py.files import read_text, write_atomically
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import content_digest
from steps_py.jobs.step import Output, open_step
from steps_py.kaldi.audio import Recording, resample, wav_bytes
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
    with Recording(str(BANK / "words.ogg")) as recording:
        samples = recording.read(0, recording.length)[0]
    voices: dict[str, dict[str, Floats]] = {}
    for row in csv.DictReader(read_text(BANK / "index.tsv").splitlines(), delimiter="\t"):
        voices.setdefault(row["voice"], {})[row["word"]] = samples[int(row["start"]) : int(row["end"])]
    return list(voices.values()), recording.rate


def say_digits(voice: dict[str, Floats], rate: int, rng: np.random.Generator) -> tuple[list[str], Floats]:
    """No word sounds the same twice: each gets a speed and a level of its own."""
    words = [str(word) for word in rng.choice(list(voice), rng.integers(3, 8))]
    pieces: list[Floats] = [np.zeros(int(rate * rng.uniform(0.25, 0.45)))]
    for word in words:
        pieces.append(resample(voice[word], rate, int(rate * rng.uniform(0.92, 1.08))) * rng.uniform(0.3, 0.7))
        pieces.append(np.zeros(int(rate * rng.choice([0, 0.02, 0.05, 0.2]))))
    samples = np.concatenate([*pieces, np.zeros(rate // 4)])
    return words, samples + rng.normal(0, 3e-4, len(samples))


def synthesise(folder: Path, voices: int, utterances: int) -> None:
    bank, rate = read_bank()
    if not len(SETS) <= voices <= len(bank) or utterances < 1:
        raise UserError(f"give {len(SETS)} to {len(bank)} voices, and at least one utterance for each.")
    text = {}
    for number, voice in enumerate(bank[:voices]):
        for key in (f"v{number:02d}-{count:03d}" for count in range(utterances)):
            words, samples = say_digits(voice, rate, seeded(key))
            write_atomically(folder / "wav" / f"{key}.wav", wav_bytes(samples, rate))
            text[key] = " ".join(words)
    write_table(folder / "text", text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voices", type=int, default=60)
    parser.add_argument("--utterances", type=int, default=8)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    corpus, size = args.out / "corpus", {"voices": args.voices, "utterances": args.utterances}
    with open_step(
        "synthesise", Output(corpus, "text"), size, {"bank": content_digest(sorted(BANK.iterdir()))}
    ) as step:
        if step:
            synthesise(step.staging, **size)
    text = read_table(corpus / "text")
    for name in dict.fromkeys(SETS):
        keys = [key for key in text if SETS[int(key[1:3]) % len(SETS)] == name]
        utterances = [Utterance(key[:3], key, corpus / "wav" / f"{key}.wav", text[key]) for key in keys]
        write_corpus("demo_prepare", utterances, args.out / f"{name}_clean", Jobs(1))
    write_dictionary(args.out / "dict", [Pronunciation(w, tuple(p.split())) for w, p in LEXICON.items()], ["SIL"])


if __name__ == "__main__":
    run_with_plain_errors(main)
