"""From one data directory of the user's: sets that share no speaker, a dict directory, and model sizes to suit.

Writes OUT/train, OUT/dev, OUT/test, OUT/dict, OUT/unknown_words.txt and OUT/sizes.
"""

import argparse
import random
import re
import unicodedata
from collections import Counter
from pathlib import Path

from local.common.wsj_text import SILENCE_PHONES, pronounce
from steps_py.cli.main import run_with_plain_errors
from steps_py.console import print_table, say, warn
from steps_py.errors import UserError, require, some
from steps_py.files import format_lines, read_fields, write_atomically
from steps_py.kaldi.arpa import arpa_vocabulary
from steps_py.kaldi.datadir import FEATURE_FILES, DataDir, format_data_dir
from steps_py.kaldi.dictionary import RESERVED_WORDS, Pronunciation, write_dictionary
from steps_py.kaldi.sources import read_sources
from steps_py.kaldi.utterance_audio import map_utterances
from steps_py.steps.data.output import publish_tables

_HELD_OUT_SHARE, _MOST_HELD_OUT_SECONDS = 0.1, 3600
_NOTED_SILENCES = {"SIL": "SIL", "SPN": "SPN", "NSN": "NSN"}


def plain_words(text: str) -> list[str]:
    """In upper case, without the punctuation around them. Tags such as <noise> and [laugh] become <NOISE>."""
    words = []
    for token in unicodedata.normalize("NFC", text).upper().replace("\u2019", "'").split():
        marks = "".join(char for char in token if unicodedata.category(char).startswith("P") and char != "'")
        if re.fullmatch(r"<.+>|\[.+\]", token):
            words.append("<UNK>" if token == "<UNK>" else "<NOISE>")
        elif word := token.strip(marks):
            words.append(word)
    return words


def split_speakers(seconds: dict[str, float]) -> dict[str, list[str]]:
    if len(seconds) < 3:
        raise UserError(f"there are {len(seconds)} speakers, and training, dev and test need one each. See --speaker.")
    left, wanted = (
        random.Random(0).sample(sorted(seconds), len(seconds)),
        min(_HELD_OUT_SHARE * sum(seconds.values()), _MOST_HELD_OUT_SECONDS),
    )
    # The speaker with the most speech always trains.
    left.sort(key=lambda speaker: seconds[speaker] < max(seconds.values()))
    parts: dict[str, list[str]] = {"dev": [left.pop()], "test": [left.pop()]}
    for members in parts.values():
        while len(left) > 1 and sum(map(seconds.__getitem__, members)) + seconds[left[-1]] / 2 < wanted:
            members.append(left.pop())
    return {"train": left, **parts}


def read_lexicon(choice: str, words: set[str]) -> list[Pronunciation]:
    if choice == "cmudict":
        return pronounce(words)
    fillers = pronounce([])
    if choice == "letters":
        spoken = words - {entry.word for entry in fillers}
        spelled = {
            word: tuple(f"u{ord(char):x}x" for char in word if unicodedata.category(char)[0] in "LM") for word in spoken
        }
        return [*fillers, *(Pronunciation(word, phones) for word, phones in spelled.items() if phones)]
    entries = []
    for word, *phones in read_fields(require(Path(choice), "Check --lexicon.")):
        if phones and not word.startswith(";;;") and word not in RESERVED_WORDS:
            word = unicodedata.normalize("NFC", re.sub(r"\(\d+\)$", "", word)).upper()
            entries.append(Pronunciation(word, tuple(_NOTED_SILENCES.get(phone.upper(), phone) for phone in phones)))
    return [*fillers, *entries]


def report_unknown(counts: Counter[str], lexicon: list[Pronunciation], path: Path) -> None:
    known = {entry.word for entry in lexicon}
    unknown = {word: count for word, count in counts.most_common() if word not in known}
    write_atomically(path, format_lines(unknown.items()))
    problem = f"{len(unknown)} words, {sum(unknown.values()) / counts.total():.1%} of the text, are not in the lexicon"
    if 3 * sum(unknown.values()) > counts.total():
        raise UserError(
            f"{problem}: {some(unknown)}. Give --lexicon, or --letters true for a language other than English."
        )
    if unknown:
        warn(f"{problem}, and cannot be recognised: {some(unknown)}. All are in {path}.")


def prepare(source: Path, out: Path, lexicon: str, lm: Path | None) -> None:
    data = DataDir(source)
    text = {key: plain_words(line) for key, line in data.need("text").items()}
    if not (counts := Counter(word for words in text.values() for word in words)):
        raise UserError(f"{source / 'text'} has no words.")
    entries = read_lexicon(lexicon, {*counts, *map(str.upper, arpa_vocabulary(lm) if lm else ())})
    report_unknown(counts, entries, out / "unknown_words.txt")
    write_dictionary(out / "dict", entries, SILENCE_PHONES)
    sources = read_sources(data)
    rate = map_utterances(sources[:1], lambda _, audio: audio.rate)[0]
    durations = data.numbers("utt2dur") if "utt2dur" in data else {}
    durations = durations or dict(map_utterances(sources, lambda _, a: (a.source.utterance, a.length / a.rate)))
    seconds, rows = {speaker: sum(map(durations.__getitem__, keys)) for speaker, keys in data.speakers.items()}, []
    parts = split_speakers(seconds)
    for name, speakers in parts.items():
        keys = sorted(key for speaker in speakers for key in data.speakers[speaker])
        tables = {table: rows for table, rows in data.subset(keys).items() if table not in FEATURE_FILES}
        tables["text"] = {key: " ".join(text[key]) for key in keys}
        publish_tables("template_prepare", format_data_dir(tables), out / name, lambda: [source])
        rows.append([name, str(len(speakers)), str(len(keys)), f"{sum(map(seconds.__getitem__, speakers)) / 60:.1f}"])
    print_table(["set", "speakers", "utterances", "minutes"], rows)
    hours = sum(map(seconds.__getitem__, parts["train"])) / 3600
    leaves = max(200, min(4000, round(1200 * hours**0.35)))
    sizes = {
        "rate": 16000 if rate >= 16000 else 8000,
        "leaves": leaves,
        "gaussians": round(leaves * max(2, 7 * hours**0.3)),
    }
    sizes |= {"suggested_epochs": max(8, min(100, round(50 / hours**0.6)))}
    sizes["large"] = int(hours > 15)
    write_atomically(out / "sizes", format_lines(sizes.items()))
    say("sizes: " + ", ".join(f"{name} {value}" for name, value in sizes.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lexicon", default="cmudict", help="a file, cmudict or letters")
    parser.add_argument("--lm", type=Path, help="an ARPA file, whose words the lexicon should have too")
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    prepare(**vars(parser.parse_args()))


if __name__ == "__main__":
    run_with_plain_errors(main)
