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
from statistics import fmean

import numpy as np

from local.speecon.corpus import NOISE, UNKNOWN, Item, read_items, read_lexicon, spoken_words
from steps_py.cli.main import run_with_plain_errors
from steps_py.console import print_table, warn
from steps_py.errors import UserError, some
from steps_py.files import format_lines, read_fields, write_atomically, write_delimited
from steps_py.kaldi.audio import open_ended_wav_header
from steps_py.kaldi.datadir import format_data_dir
from steps_py.kaldi.dictionary import Pronunciation, write_dictionary
from steps_py.kaldi.split import evenly_spaced
from steps_py.kaldi.tables import Table, format_seconds
from steps_py.steps.data.output import publish_tables

DIGIT_ITEMS = ("CI", "CB", "CC")
BY_ENVIRONMENT = {
    "OFFICE": ("OFFICE",),
    "CAR": ("CAR",),
    "CLEAN": ("OFFICE", "ENTERTAINMENT"),
    "NOISY": ("CAR", "PUBLIC_PLACE"),
}
_SHORTEST_SECONDS, _ITEMS_FOR_AN_SNR = 0.1, 8


@dataclass(frozen=True)
class Settings:
    language: str
    encoding: str
    digits: Path
    channels: list[int]
    snr_threshold: float
    test_share: float
    dev_share: float


def session_snr(items: list[Item], channel: int) -> float | None:
    """From the labels; else the power of loud frames over that of quiet ones, in a few items."""
    if labelled := [snr for item in items if (snr := item.labelled_snr(channel)) is not None]:
        return fmean(labelled)
    estimates = []
    for item in evenly_spaced([item for item in items if channel in item.audio], _ITEMS_FOR_AN_SNR):
        samples, size = np.fromfile(item.audio[channel], ">i2" if item.is_big_endian else "<i2"), item.rate // 40
        powers = np.sort(samples[: len(samples) // size * size].reshape(-1, size).var(axis=1))
        noise = powers[: len(powers) // 6 + 1].mean() + 1
        estimates.append(10 * np.log10(max(powers.mean() / noise - 1, 0.1)))
    return fmean(estimates) if estimates else None


def split_speakers(items: list[Item], settings: Settings) -> dict[str, str]:
    """Within each environment, speakers are dealt out in turn to the part that is furthest behind its share."""
    shares = {
        "test": settings.test_share,
        "train": 1 - settings.test_share - settings.dev_share,
        "dev": settings.dev_share,
    }
    if min(shares.values()) <= 0:
        raise UserError("--test-share and --dev-share must be above 0, and leave some speakers for training.")
    parts, dealt = {}, Counter[str]()
    for speaker, _ in sorted({item.speaker: item.environment for item in items}.items(), key=lambda pair: pair[::-1]):
        parts[speaker] = part = min(shares, key=lambda part: dealt[part] / shares[part])
        dealt[part] += 1
    return parts


def write_set(out: Path, items: list[Item], channel: int, texts: dict[str, list[str]]) -> set[str]:
    """Returns its sessions. The audio stays where it is: a command puts a header before it."""
    tables: dict[str, Table] = {name: {} for name in ("wav.scp", "text", "utt2spk", "utt2dur", "utt2env")}
    for item in (item for item in items if channel in item.audio):
        header, path = out.parent.absolute() / f"header{item.rate}.wav", item.audio[channel].absolute()
        if not header.exists():
            write_atomically(header, open_ended_wav_header(item.rate))
        quoted = [shlex.quote(str(one)) for one in (header, path)]
        swapped = f"dd conv=swab status=none if={quoted[1]} | cat {quoted[0]} - |"
        tables["wav.scp"][item.key] = swapped if item.is_big_endian else f"cat {' '.join(quoted)} |"
        tables["text"][item.key], tables["utt2spk"][item.key] = " ".join(texts[item.key]), item.session
        tables["utt2dur"][item.key] = format_seconds(path.stat().st_size // 2 / item.rate)
        tables["utt2env"][item.key] = item.environment
    if not tables["text"]:
        raise UserError(f"{out.name} would be empty. It needs channel {channel}, more speakers, or other --digits.")
    publish_tables("speecon_prepare", format_data_dir(tables), out, list)
    return set(tables["utt2spk"].values())


def write_dictionaries(corpus: Path, out: Path, settings: Settings) -> dict[str, str]:
    """Returns the digit that each spoken form stands for."""
    lexicon = read_lexicon(corpus, settings.encoding)
    digit_of = {form.lower(): forms[0].lower() for forms in read_fields(settings.digits) for form in forms}
    if lacking := sorted(set(digit_of.values()) - {digit for form, digit in digit_of.items() if form in lexicon}):
        raise UserError(
            f"the lexicon has no form of {some(lacking)} of {settings.digits}. Check --encoding and --digits."
        )
    fillers = [Pronunciation(UNKNOWN, ("SPN",)), Pronunciation(NOISE, ("SPN",))]
    words = [Pronunciation(word, phones) for word, variants in lexicon.items() for phones in variants]
    digits = [Pronunciation(digit_of[one.word], one.phones) for one in words if one.word in digit_of]
    write_dictionary(out / "dict", [*fillers, *words], ["SIL", "SPN"])
    write_dictionary(out / "dict_digits", [*fillers, *digits], ["SIL", "SPN"], phones_of=words)
    return digit_of


def write_subsets(out: Path, items: list[Item], sets: dict[str, set[str]], settings: Settings) -> None:
    """A subset is tested if it has sessions in the digits and the matched set of each channel."""
    sessions: dict[str, list[Item]] = {}
    for item in items:
        sessions.setdefault(item.session, []).append(item)
    snrs = {(name, k): session_snr(own, k) for name, own in sessions.items() for k in {0, *settings.channels}}
    subsets = {"ALL": list(sessions)}
    for subset, environments in BY_ENVIRONMENT.items():
        subsets[subset] = [name for name, own in sessions.items() if own[0].environment in environments]
    is_high = {name: snr >= settings.snr_threshold for name in sessions if (snr := snrs[name, 0]) is not None}
    subsets |= {
        subset: [name for name in is_high if is_high[name] == high] for subset, high in (("HISNR", 1), ("LOSNR", 0))
    }
    if not subsets["OFFICE"]:
        raise UserError("no label has `SCC: ENV=OFFICE`, so there is no clean training set.")
    rows = []
    for subset, names in subsets.items():
        for part, members in sets.items():
            write_atomically(out / "lists" / part / subset, format_lines([name] for name in names if name in members))
        known = {k: [snr for name in names if (snr := snrs[name, k]) is not None] for k in settings.channels}
        means = {f"CS{k} SNR dB": f"{fmean(values):.2f}" if values else "" for k, values in known.items()}
        rows.append({"subset": subset, "sessions": str(len(names)), **means})
    usable = [members for part, members in sets.items() if part.endswith(("digits", "matched"))]
    tested = [subset for subset, names in subsets.items() if all(part.intersection(names) for part in usable)]
    if untested := [subset for subset in subsets if subset not in tested]:
        warn(f"the test speakers have no digits or no other items in {some(untested)}, which the tables will lack")
    write_atomically(out / "lists/tested", format_lines([subset] for subset in tested))
    write_delimited(out / "lists/snrs.csv", rows)
    print_table(list(rows[0]), [list(row.values()) for row in rows])


def prepare(corpus: Path, out: Path, settings: Settings) -> None:
    items, unlabelled = read_items(corpus, settings.language.upper(), settings.encoding)
    digit_of, texts, left_out = write_dictionaries(corpus, out, settings), {}, dict[str, list[str]]()
    for item in items:
        for channel in {0, *settings.channels}:
            if channel not in item.audio or item.audio[channel].stat().st_size < 2 * _SHORTEST_SECONDS * item.rate:
                item.audio.pop(channel, None)
                left_out.setdefault(f"have no audio for channel {channel}", []).append(item.key)
        if words := spoken_words(item.label.get("LBO", "")):
            texts[item.key] = words
        else:
            left_out.setdefault("have no transcript", []).append(item.key)
    for cause, keys in (left_out | {"have no label file": unlabelled}).items():
        if keys:
            warn(f"{len(keys)} items {cause}, and are left out: {some(keys)}")
    items = [item for item in items if item.key in texts]
    digit_texts = {}
    for item in (item for item in items if item.code.startswith(DIGIT_ITEMS)):
        if (words := [word for word in texts[item.key] if word != NOISE]) and digit_of.keys() >= set(words):
            digit_texts[item.key] = [digit_of[word] for word in words]
    part_of = split_speakers(items, settings)
    train, dev, test = ([item for item in items if part_of[item.speaker] == part] for part in ("train", "dev", "test"))
    digits, matched = ([item for item in test if (item.key in digit_texts) == wanted] for wanted in (True, False))
    plans = {"train_all": (train, 0, texts)}
    for k in settings.channels:
        plans[f"cs{k}_dev"] = [item for item in dev if item.key in digit_texts], k, digit_texts
        plans |= {f"cs{k}_digits": (digits, k, digit_texts), f"cs{k}_matched": (matched, k, texts)}
    write_subsets(out, items, {name: write_set(out / "plain" / name, *plan) for name, plan in plans.items()}, settings)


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
    prepare(args.pop("corpus"), args.pop("out"), Settings(**args))


if __name__ == "__main__":
    run_with_plain_errors(main)
