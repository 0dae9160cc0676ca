"""Data and dict directories from Speecon, with the subsets of the paper on multi-condition training.

Writes OUT/dict, OUT/dict_digits and OUT/plain/train_all; for each channel K, OUT/plain/csK_dev and csK_digits (digit
items of other speakers) and csK_matched (the rest of the test speakers' items); and the sessions of each subset in
OUT/lists/SET/SUBSET.
"""

import argparse
import shlex
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from local.speecon.corpus import NOISE, UNKNOWN, SpeeconItem, read_digits, read_items, read_lexicon, spoken_words
from local.speecon.subsets import write_subsets
from steps_py.cli.main import run_with_plain_errors
from steps_py.console import warn
from steps_py.errors import UserError, some
from steps_py.jobs.step import publish_files
from steps_py.kaldi.audio import open_ended_wav_header
from steps_py.kaldi.datadir import format_data_dir
from steps_py.kaldi.dictionary import Pronunciation, write_dictionary
from steps_py.kaldi.tables import format_seconds
from steps_py.steps.data.output import publish_tables

# The codes of the items of isolated and connected digits start so.
DIGIT_ITEMS = ("CI", "CB", "CC")
_SHORTEST_SECONDS = 0.1
_BYTES_IN_A_SAMPLE = 2

Transcripts = dict[str, list[str]]  # by the item's key


@dataclass(frozen=True)
class SpeeconOptions:
    language: str
    encoding: str
    digits: Path
    channels: list[int]
    snr_threshold: float
    test_share: float
    dev_share: float


def seconds_of(item: SpeeconItem, channel: int) -> float:
    return item.audio[channel].stat().st_size // _BYTES_IN_A_SAMPLE / item.rate


def drop_empty_audio(items: list[SpeeconItem], channel: int) -> None:
    lacking = []
    for item in items:
        if channel not in item.audio or seconds_of(item, channel) < _SHORTEST_SECONDS:
            item.audio.pop(channel, None)
            lacking.append(item.key)
    warn_of_left_out(lacking, f"have no audio for channel {channel}")


def warn_of_left_out(keys: list[str], cause: str) -> None:
    if keys:
        warn(f"{len(keys)} items {cause}, and are left out: {some(keys)}")


def digit_transcripts(items: list[SpeeconItem], texts: Transcripts, digit_of: dict[str, str]) -> Transcripts:
    """Of the digit items in which nothing else was said, with one word for all the forms of a digit."""
    digit_texts = {}
    for item in items:
        words = [word for word in texts[item.key] if word != NOISE]
        if item.code.startswith(DIGIT_ITEMS) and words and all(word in digit_of for word in words):
            digit_texts[item.key] = [digit_of[word] for word in words]
    return digit_texts


def split_speakers(items: list[SpeeconItem], test_share: float, dev_share: float) -> dict[str, list[SpeeconItem]]:
    """Within each environment, speakers are dealt out in turn to the part that is furthest behind its share."""
    shares = {"test": test_share, "train": 1 - test_share - dev_share, "dev": dev_share}
    if min(shares.values()) <= 0:
        raise UserError("--test-share and --dev-share must be above 0, and leave some speakers for training.")
    environment_of = {item.speaker: item.environment for item in items}
    dealt: Counter[str] = Counter()
    part_of = {}
    for speaker in sorted(environment_of, key=lambda speaker: (environment_of[speaker], speaker)):
        furthest_behind = min(shares, key=lambda part: dealt[part] / shares[part])
        part_of[speaker] = furthest_behind
        dealt[furthest_behind] += 1
    parts: dict[str, list[SpeeconItem]] = {part: [] for part in shares}
    for item in items:
        parts[part_of[item.speaker]].append(item)
    return parts


def header_name(rate: int) -> str:
    return f"header{rate}.wav"


def audio_command(item: SpeeconItem, channel: int, header_folder: Path) -> str:
    """The audio is bare samples, and stays where it is: the command puts a WAV header before it."""
    header = shlex.quote(str(header_folder.absolute() / header_name(item.rate)))
    samples = shlex.quote(str(item.audio[channel].absolute()))
    if item.is_big_endian:
        return f"dd conv=swab status=none if={samples} | cat {header} - |"
    return f"cat {header} {samples} |"


def write_set(out: Path, items: list[SpeeconItem], channel: int, texts: Transcripts) -> set[str]:
    """Returns its sessions, which stand for speakers in the data directory."""
    items = [item for item in items if channel in item.audio]
    if not items:
        raise UserError(f"{out.name} would be empty. It needs channel {channel}, more speakers, or other --digits.")
    tables = {
        "wav.scp": {item.key: audio_command(item, channel, out.parent) for item in items},
        "text": {item.key: " ".join(texts[item.key]) for item in items},
        "utt2spk": {item.key: item.session for item in items},
        "utt2dur": {item.key: format_seconds(seconds_of(item, channel)) for item in items},
        "utt2env": {item.key: item.environment for item in items},
    }
    publish_tables("speecon_prepare", format_data_dir(tables), out, sources=lambda: [])
    return {item.session for item in items}


def write_dictionaries(corpus: Path, out: Path, digit_of: dict[str, str], options: SpeeconOptions) -> None:
    words = []
    for word, variants in read_lexicon(corpus, options.encoding).items():
        words += [Pronunciation(word, phones) for phones in variants]
    digits = [Pronunciation(digit_of[entry.word], entry.phones) for entry in words if entry.word in digit_of]
    if lacking := sorted(set(digit_of.values()) - {entry.word for entry in digits}):
        raise UserError(
            f"the lexicon has no form of {some(lacking)} of {options.digits}. Check --encoding and --digits."
        )
    fillers = [Pronunciation(UNKNOWN, ("SPN",)), Pronunciation(NOISE, ("SPN",))]
    write_dictionary(out / "dict", [*fillers, *words], ["SIL", "SPN"])
    write_dictionary(out / "dict_digits", [*fillers, *digits], ["SIL", "SPN"], phones_of=words)


def prepare(corpus: Path, out: Path, options: SpeeconOptions) -> None:
    items, unlabelled = read_items(corpus, options.language.upper(), options.encoding)
    digit_of = read_digits(options.digits)
    write_dictionaries(corpus, out, digit_of, options)

    for channel in sorted({0, *options.channels}):  # training is always on channel 0
        drop_empty_audio(items, channel)
    texts = {item.key: spoken_words(item.label.get("LBO", "")) for item in items}
    warn_of_left_out([key for key, words in texts.items() if not words], "have no transcript")
    warn_of_left_out(unlabelled, "have no label file")
    items = [item for item in items if texts[item.key]]

    digit_texts = digit_transcripts(items, texts, digit_of)
    parts = split_speakers(items, options.test_share, options.dev_share)
    dev_digits = [item for item in parts["dev"] if item.key in digit_texts]
    test_digits = [item for item in parts["test"] if item.key in digit_texts]
    test_others = [item for item in parts["test"] if item.key not in digit_texts]

    plain = out / "plain"
    headers = {header_name(rate): open_ended_wav_header(rate) for rate in sorted({item.rate for item in items})}
    publish_files("speecon_prepare", plain, headers, slot="headers", correctable=False)
    sessions = {"train_all": write_set(plain / "train_all", parts["train"], 0, texts)}
    for channel in options.channels:
        for kind, members, transcripts in (
            ("dev", dev_digits, digit_texts),
            ("digits", test_digits, digit_texts),
            ("matched", test_others, texts),
        ):
            name = f"cs{channel}_{kind}"
            sessions[name] = write_set(plain / name, members, channel, transcripts)
    write_subsets(out / "lists", items, sessions, options.channels, options.snr_threshold)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--language", default="CS", help="the letters in the files' extensions")
    parser.add_argument("--encoding", default="iso-8859-2")
    parser.add_argument("--digits", type=Path, required=True, help="a line for each digit, with its spoken forms")
    parser.add_argument("--channels", type=int, nargs="+", choices=range(4), default=[0, 1])
    parser.add_argument("--snr-threshold", type=float, default=20, help="between HISNR and LOSNR, on channel 0")
    parser.add_argument("--test-share", type=float, default=0.2)
    parser.add_argument("--dev-share", type=float, default=0.1)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("out", type=Path)
    args = vars(parser.parse_args())
    corpus = args.pop("corpus")
    out = args.pop("out")
    prepare(corpus, out, SpeeconOptions(**args))


if __name__ == "__main__":
    run_with_plain_errors(main)
