"""A dict directory: the lexicon and the phone lists that a lang directory is made from."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from steps_py.errors import UserError, require, some
from steps_py.files import format_lines, read_fields, read_text
from steps_py.jobs.step import publish_files

FILES = (
    "lexicon.txt",
    "lexiconp.txt",
    "silence_phones.txt",
    "nonsilence_phones.txt",
    "optional_silence.txt",
    "extra_questions.txt",
)
RESERVED_WORDS = ("<eps>", "<s>", "</s>", "#0")


@dataclass(frozen=True)
class Pronunciation:
    word: str
    phones: tuple[str, ...]
    probability: float = 1.0


@dataclass(frozen=True)
class Dictionary:
    lexicon: list[Pronunciation]
    silence: list[list[str]]  # phones on one line share a tree root
    nonsilence: list[list[str]]
    optional_silence: str
    questions: list[list[str]]


def read_dictionary(directory: Path) -> Dictionary:
    def lines(name: str) -> list[list[str]]:
        return read_fields(require(directory / name, f"A dict directory has {', '.join(FILES[:1] + FILES[2:5])}."))

    silence = lines("silence_phones.txt")
    nonsilence = lines("nonsilence_phones.txt")
    optional = lines("optional_silence.txt")
    phones = Counter(phone for line in (*silence, *nonsilence) for phone in line)
    if repeated := [phone for phone, count in phones.items() if count > 1]:
        raise UserError(f"{directory}: the phone lists have {some(repeated)} twice. List each phone once.")
    if reserved := [phone for phone in phones if re.search(r"^#|^<eps>$|_[BEIS]$", phone)]:
        raise UserError(f"{directory}: Kaldi reserves phone names like {some(reserved)}. Rename them.")
    if (
        not nonsilence
        or len(optional) != 1
        or len(optional[0]) != 1
        or not any(optional[0][0] in line for line in silence)
    ):
        raise UserError(
            f"{directory}: list the speech phones, and put one of the silence phones in optional_silence.txt."
        )
    questions = lines("extra_questions.txt") if (directory / "extra_questions.txt").exists() else []
    if unknown := sorted({phone for line in questions for phone in line} - set(phones)):
        raise UserError(f"{directory / 'extra_questions.txt'} has {some(unknown)}, which no phone list has.")
    return Dictionary(_choose_lexicon(directory, set(phones)), silence, nonsilence, optional[0][0], questions)


def _choose_lexicon(directory: Path, phones: set[str]) -> list[Pronunciation]:
    plain = directory / "lexicon.txt"
    weighted = directory / "lexiconp.txt"
    if not weighted.exists():
        return _read_lexicon(require(plain, "Write one line `WORD PHONE...` for each pronunciation."), phones, False)
    lexicon = _read_lexicon(weighted, phones, True)
    if plain.exists():
        in_weighted = {(entry.word, entry.phones) for entry in lexicon}
        in_plain = {(entry.word, entry.phones) for entry in _read_lexicon(plain, phones, False)}
        if differing := sorted({word for word, _ in in_weighted ^ in_plain}):
            raise UserError(
                f"{plain} and {weighted} disagree on {some(differing)}. Delete the one that is out of date."
            )
    return lexicon


def _read_lexicon(path: Path, known_phones: set[str], weighted: bool) -> list[Pronunciation]:
    entries: dict[tuple[str, tuple[str, ...]], Pronunciation] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip() or line.startswith(";;; "):
            continue
        word, *phones = line.strip().partition(" # ")[0].split()
        place = f"{path}, line {number}"
        probability = _take_probability(phones, known_phones, weighted)
        if not 0 < probability <= 1:
            raise UserError(f"{place}: {word} needs a probability above 0 and up to 1 before its phones.")
        if word in RESERVED_WORDS or not phones:
            raise UserError(
                f"{place}: {word} {'is reserved by Kaldi' if phones else 'has no phones'}. Remove the line."
            )
        if unknown := [phone for phone in phones if phone not in known_phones]:
            raise UserError(
                f"{place}: {word} has {some(unknown)}, which is in no phone list. Add it there, or correct it."
            )
        entries.setdefault((word, tuple(phones)), Pronunciation(word, tuple(phones), probability))
    if not entries:
        raise UserError(f"{path} is empty.")
    return list(entries.values())


def _take_probability(fields: list[str], known_phones: set[str], weighted: bool) -> float:
    """Remove the numbers before the phones. Those after the first are of a model of silence, which we do not use."""
    numbers: list[float] = []
    while fields and (fields[0] not in known_phones or (weighted and not numbers)):
        try:
            numbers.append(float(fields[0]))
        except ValueError:
            break
        del fields[0]
    if numbers:
        return numbers[0]
    return 0.0 if weighted else 1.0


def write_dictionary(
    directory: Path, lexicon: list[Pronunciation], silence: list[str], phones_of: Sequence[Pronunciation] = ()
) -> None:
    """For corpus preparation. The first silence phone is the optional one; stress variants share a root.

    The phones of another lexicon are listed too, so that its models fit this one.
    """
    by_base: dict[str, list[str]] = {}
    for phone in sorted({phone for entry in (*lexicon, *phones_of) for phone in entry.phones} - set(silence)):
        by_base.setdefault(phone.rstrip("012") or phone, []).append(phone)
    by_stress: dict[str, list[str]] = {}
    for base, variants in by_base.items():
        for phone in variants:
            by_stress.setdefault(phone.removeprefix(base), []).append(phone)
    probabilities = {(entry.word, *entry.phones): entry.probability for entry in lexicon}
    files: dict[str, Iterable[Sequence[object]]] = {
        "lexicon.txt": sorted(probabilities),
        "silence_phones.txt": [[phone] for phone in silence],
        "optional_silence.txt": [silence[:1]],
        "nonsilence_phones.txt": by_base.values(),
        "extra_questions.txt": [silence, *by_stress.values()],
    }
    if any(probability != 1 for probability in probabilities.values()):
        files["lexiconp.txt"] = [(entry[0], probabilities[entry], *entry[1:]) for entry in sorted(probabilities)]
    publish_files("write_dictionary", directory, {name: format_lines(lines) for name, lines in files.items()})
