"""Speecon as distributed: ADULT1CS/BLOCKbb/SESnnn/SAnnnCCC.CSk, with a SAM label file beside each item's channels.

Few facts about the labels could be checked, so every field but the transcript may be missing, and letter case is free.
"""

import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from steps_py.errors import UserError
from steps_py.files import read_fields

NOISE = "<NOISE>"
UNKNOWN = "<UNK>"
ENVIRONMENTS = ("OFFICE", "ENTERTAINMENT", "CAR", "PUBLIC_PLACE")
_NOT_SPEECH = re.compile(r"N01|_\d\d")  # the codes of items in which nobody speaks
_LEXICON_HEADER = re.compile(r"ortho|freq|sampa|pronunc|phon[ei]", re.IGNORECASE)


@dataclass(frozen=True)
class SpeeconItem:
    """One prompt of a session."""

    session: str  # such as SA589
    code: str  # such as CB1
    label: dict[str, str]
    audio: dict[int, Path]  # by channel

    @property
    def key(self) -> str:
        return f"{self.session}-{self.code}"

    @property
    def speaker(self) -> str:
        return self.label.get("SCD") or self.session

    @property
    def environment(self) -> str:
        found = re.search(r"ENV\s*=\s*([A-Z]+)", self.label.get("SCC", "").upper())
        if found:
            for name in ENVIRONMENTS:
                if name.startswith(found[1][:3]):  # labels may abbreviate it
                    return name
        return "UNKNOWN"

    @property
    def rate(self) -> int:
        rate = self.label.get("SAM", "")
        return int(rate) if rate.isdecimal() else 16000

    @property
    def is_big_endian(self) -> bool:
        return self.label.get("SBF", "").lower() in ("hilo", "10")

    def labelled_snr(self, channel: int) -> float | None:
        found = re.search(rf"CHN{channel}\s*=\s*(-?\d+(?:\.\d+)?)", self.label.get("SNQ", "").upper())
        return float(found[1]) if found else None


def adult_folders(root: Path) -> Iterator[tuple[str, list[str]]]:
    """Each folder and the names of its files."""
    for folder, subfolders, names in os.walk(root, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if not name.upper().startswith(("CHILD", ".")))
        yield folder, names


def read_items(root: Path, language: str, encoding: str) -> tuple[list[SpeeconItem], list[str]]:
    """The spoken items of the adults, and the names of those that have audio but no label file."""
    # The last character is the channel, or O for the label file.
    pattern = re.compile(rf"(SA\d{{3}})(\w{{3}})\.{language}([O0-3])")
    items = []
    unlabelled = []
    for folder, names in adult_folders(root):
        files: dict[tuple[str, str], dict[str, Path]] = {}
        for name in names:
            if found := pattern.fullmatch(name.upper()):
                session, code, ending = found.groups()
                if not _NOT_SPEECH.fullmatch(code):
                    files.setdefault((session, code), {})[ending] = Path(folder, name)
        for (session, code), paths in sorted(files.items()):
            if "O" in paths:
                audio = {int(ending): path for ending, path in paths.items() if ending != "O"}
                items.append(SpeeconItem(session, code, read_label(paths["O"], encoding), audio))
            else:
                unlabelled.append(session + code)
    if not items:
        raise UserError(f"{root} has no label files like SA000CB1.{language}O. Check --corpus and --language.")
    return items, unlabelled


def read_lines(path: Path, encoding: str) -> list[str]:
    content = path.read_bytes()
    if content.startswith(codecs.BOM_UTF8) and not encoding.lower().startswith("utf"):
        raise UserError(f"{path} was saved as UTF-8, not {encoding}. Give --encoding utf-8.")
    try:
        return [line.strip("\ufeff \r") for line in content.decode(encoding).split("\n")]
    except (UnicodeDecodeError, LookupError) as error:
        raise UserError(f"{path} cannot be read as {encoding} ({error}). Check --encoding.") from None


def read_label(path: Path, encoding: str) -> dict[str, str]:
    """Values by mnemonic. Of the transcript's lines, only the text is kept."""
    label: dict[str, str] = {}
    previous = ""
    for line in read_lines(path, encoding):
        mnemonic, colon, value = line.partition(":")
        if not colon:
            continue
        mnemonic = mnemonic.strip().upper()
        value = value.strip()
        if mnemonic == "EXT":  # it continues the line before
            label[previous] = f"{label.get(previous, '')} {value}"
            continue
        if mnemonic == "LBO":  # START,CENTRE,END,TEXT
            text = value.split(",", 3)[-1]
            value = f"{label.get('LBO', '')} {text}"
        label[mnemonic] = value
        previous = mnemonic
    return label


def spoken_words(transcript: str) -> list[str]:
    """Noises of the speaker become NOISE, and what was cut off or not understood UNKNOWN. Other noise marks go."""
    words = []
    for token in re.findall(r"\[\w+\]|[^\s,\[\]]+", transcript.partition("#")[0].lower()):
        if token in ("[spk]", "[fil]"):
            words.append(NOISE)
        elif "~" in token or not token.strip("*"):
            words.append(UNKNOWN)
        elif not token.startswith("[") and (word := plain_word(token)):
            words.append(word)
    return words


def plain_word(word: str) -> str:
    """Without the transcribers' marks and the punctuation."""
    return word.lower().replace("*", "").lstrip("_").strip(".?!")


def read_digits(path: Path) -> dict[str, str]:
    """The digit that each spoken form stands for. A digit goes by the first form on its line."""
    digit_of = {}
    for forms in read_fields(path):
        for form in forms:
            digit_of[form.lower()] = forms[0].lower()
    return digit_of


def find_lexicon(root: Path) -> Path:
    """TABLE/LEXICON.TBL may lie in the root, further down, or beside it."""
    for pattern in ("*/*", "*/*/*", "*/*/*/*", "../*/*"):
        for path in sorted(root.glob(pattern)):
            if path.name.upper() == "LEXICON.TBL" and "CHILD" not in path.parent.parent.name.upper():
                return path
    raise UserError(f"there is no TABLE/LEXICON.TBL in or beside {root}. Copy it there from the first disc.")


def read_phones(column: str) -> tuple[str, ...]:
    """The marks of stress and of syllables are no phones."""
    symbols = [symbol.strip('"%.-#') for symbol in column.split()]
    return tuple(phone_name(symbol) for symbol in symbols if symbol)


def read_lexicon(root: Path, encoding: str) -> dict[str, list[tuple[str, ...]]]:
    """A line has a word, perhaps its frequency, and a column for each pronunciation."""
    path = find_lexicon(root)
    lexicon: dict[str, list[tuple[str, ...]]] = {}
    for line in read_lines(path, encoding):
        spelling, *columns = [column.strip() for column in line.split("\t")]
        word = plain_word(spelling)
        is_header = not lexicon and _LEXICON_HEADER.search(line)
        if is_header or not word or len(spelling.split()) > 1:
            continue
        for column in columns:
            phones = read_phones(column)
            if phones and not column.isdecimal():
                lexicon.setdefault(word, []).append(phones)
    if not lexicon:
        raise UserError(f"{path} has no lines of a word, a tab and SAMPA phones.")
    return lexicon


def phone_name(symbol: str) -> str:
    """SAMPA has characters that shells and Kaldi's position suffixes would misread."""
    names = {":": ".long", "_": ".", "\\": ".alt"}
    return re.sub(r"[^A-Za-z]", lambda found: names.get(found[0], f".u{ord(found[0]):x}x"), symbol)
