"""Speecon as distributed: ADULT1CS/BLOCKbb/SESnnn/SAnnnCCC.CSk, with a SAM label file beside each item's channels.

Few facts about the labels could be checked, so every field but the transcript may be missing, and letter case is free.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from steps_py.errors import UserError

NOISE, UNKNOWN = "<NOISE>", "<UNK>"
ENVIRONMENTS = ("OFFICE", "ENTERTAINMENT", "CAR", "PUBLIC_PLACE")
_NOT_SPEECH = re.compile(r"N01|_\d\d")


@dataclass(frozen=True)
class Item:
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
        return next((name for name in ENVIRONMENTS if found and name.startswith(found[1][:3])), "UNKNOWN")

    @property
    def rate(self) -> int:
        return int(rate) if (rate := self.label.get("SAM", "")).isdecimal() else 16000

    @property
    def is_big_endian(self) -> bool:
        return self.label.get("SBF", "").lower() in ("hilo", "10")

    def labelled_snr(self, channel: int) -> float | None:
        found = re.search(rf"CHN{channel}\s*=\s*(-?\d+(?:\.\d+)?)", self.label.get("SNQ", "").upper())
        return float(found[1]) if found else None


def find_files(root: Path) -> Iterator[tuple[str, list[str]]]:
    for folder, subfolders, names in os.walk(root, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if not name.upper().startswith(("CHILD", ".")))
        yield folder, names


def read_items(root: Path, language: str, encoding: str) -> tuple[list[Item], list[str]]:
    """The spoken items of the adults, and the names of those that have audio but no label file."""
    pattern, items, unlabelled = re.compile(rf"(SA\d{{3}})(\w{{3}})\.{language}([O0-3])"), [], []
    for folder, names in find_files(root):
        files: dict[tuple[str, str], dict[str, Path]] = {}
        for name in names:
            if (found := pattern.fullmatch(name.upper())) and not _NOT_SPEECH.fullmatch(found[2]):
                files.setdefault((found[1], found[2]), {})[found[3]] = Path(folder, name)
        for (session, code), paths in sorted(files.items()):
            if "O" in paths:
                label = read_label(paths.pop("O"), encoding)
                items.append(Item(session, code, label, {int(channel): path for channel, path in paths.items()}))
            else:
                unlabelled.append(session + code)
    if not items:
        raise UserError(f"{root} has no label files like SA000CB1.{language}O. Check --corpus and --language.")
    return items, unlabelled


def read_lines(path: Path, encoding: str) -> list[str]:
    content = path.read_bytes()
    if content.startswith(b"\xef\xbb\xbf") and not encoding.lower().startswith("utf"):
        raise UserError(f"{path} was saved as UTF-8, not {encoding}. Give --encoding utf-8.")
    try:
        return [line.strip("\ufeff \r") for line in content.decode(encoding).split("\n")]
    except (UnicodeDecodeError, LookupError) as error:
        raise UserError(f"{path} cannot be read as {encoding} ({error}). Check --encoding.") from None


def read_label(path: Path, encoding: str) -> dict[str, str]:
    """Values by mnemonic. Of the transcript's lines, only the text is kept."""
    label, last = {"": ""}, ""
    for line in read_lines(path, encoding):
        mnemonic, colon, value = (part.strip() for part in line.partition(":"))
        if mnemonic.upper() == "EXT":
            label[last] += f" {value}"
        elif colon and (last := mnemonic.upper()) == "LBO":
            label[last] = f"{label.get(last, '')} {value.split(',', 3)[-1]}"
        elif colon:
            label[last] = value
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
    return word.lower().replace("*", "").lstrip("_").strip(".?!")


def read_lexicon(root: Path, encoding: str) -> dict[str, list[tuple[str, ...]]]:
    """TABLE/LEXICON.TBL may lie in the root, further down, or beside it."""
    places = (path for pattern in ("*/*", "*/*/*", "*/*/*/*", "../*/*") for path in sorted(root.glob(pattern)))
    path = next((p for p in places if p.name.upper() == "LEXICON.TBL" and "CHILD" not in p.parts[-3].upper()), None)
    if not path:
        raise UserError(f"there is no TABLE/LEXICON.TBL in or beside {root}. Copy it there from the first disc.")
    lexicon: dict[str, list[tuple[str, ...]]] = {}
    for line in read_lines(path, encoding):
        word, *columns = (column.strip() for column in line.split("\t"))
        is_header = not lexicon and re.search(r"ortho|freq|sampa|pronunc|phon[ei]", line, re.IGNORECASE)
        for column in () if is_header or not plain_word(word) or len(word.split()) > 1 else columns:
            # Stress and syllable marks are no phones.
            symbols = [phone for symbol in column.split() if (phone := symbol.strip('"%.-#'))]
            if symbols and not column.isdecimal():
                lexicon.setdefault(plain_word(word), []).append(tuple(map(phone_name, symbols)))
    if not lexicon:
        raise UserError(f"{path} has no lines of a word, a tab and SAMPA phones.")
    return lexicon


def phone_name(symbol: str) -> str:
    """SAMPA has characters that shells and Kaldi's position suffixes would misread."""
    names = {":": ".long", "_": ".", "\\": ".alt"}
    return re.sub(r"[^A-Za-z]", lambda found: names.get(found[0], f".u{ord(found[0]):x}x"), symbol)
