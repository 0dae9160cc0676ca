"""Capitals that keep different words apart in any language, and finding a word in a lexicon whatever its case."""

import unicodedata
from collections.abc import Collection, Iterable
from functools import cached_property

from steps_py.errors import UserError

# These pair the dotted i with a dotted capital, and the dotless one with I.
_DOTTED_I_LANGUAGES = {"tr", "tur", "az", "aze", "crh", "gag"}
_DOTLESS_I = "\N{LATIN SMALL LETTER DOTLESS I}"
_DOTTED_CAPITAL_I = "\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}"
# In Turkish the two letters are over half as common as i. In other languages they come only in names.
_LEAST_TURKISH_SHARE = 0.15
_GREEK_ACCENTED = str.maketrans("άέήίόύώ", "αεηιουω")


def has_dotted_capital_i(language: str | None, sample: Iterable[str]) -> bool:
    """By a code such as tr or tr-TR. Without one, the sample's letters tell."""
    if language:
        code = language.lower().replace("_", "-").partition("-")[0]
        if not (code.isalpha() and len(code) in (2, 3)):
            raise UserError(f"--language {language} is no ISO 639 code. Give two or three letters, such as tr or yue.")
        return code in _DOTTED_I_LANGUAGES
    text = unicodedata.normalize("NFC", " ".join(sample))
    telling = text.count(_DOTLESS_I) + text.count(_DOTTED_CAPITAL_I)
    return telling > _LEAST_TURKISH_SHARE * (text.count("i") + text.count("I"))


def capitals(word: str, dotted_capital_i: bool = False) -> str:
    if dotted_capital_i and not word.startswith(("<", "[", "{")):  # tags are English
        word = unicodedata.normalize("NFC", word).replace("i", _DOTTED_CAPITAL_I)
    if word.isascii():
        return word.upper()
    letters = [_capital(letter) for letter in unicodedata.normalize("NFC", word)]
    return unicodedata.normalize("NFC", "".join(letters))


def _capital(letter: str) -> str:
    if letter == "ß":  # SS would merge Maße with Masse
        return "\N{LATIN CAPITAL LETTER SHARP S}"
    if "\N{GEORGIAN LETTER AN}" <= letter <= "\N{GEORGIAN LETTER LABIAL SIGN}":  # its capitals are only for headings
        return letter
    return letter.upper()


class Spellings:
    """The words of a lexicon, to be looked up in any letter case and Unicode form."""

    def __init__(self, words: Collection[str], language: str | None = None) -> None:
        self.words = words
        self._language = language

    @cached_property
    def dotted_capital_i(self) -> bool:
        return has_dotted_capital_i(self._language, self.words)

    def find(self, word: str) -> str | None:
        """The lexicon's spelling of the word."""
        if word in self.words:
            return word
        if variants := self._by_capitals.get(capitals(word, self.dotted_capital_i)):
            return _nearest_variant(word, variants)
        variants = self._by_loose_form.get(self._loose_form(word), [])
        return variants[0] if len(variants) == 1 else None

    @cached_property
    def _by_capitals(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for word in self.words:
            index.setdefault(capitals(word, self.dotted_capital_i), []).append(word)
        return index

    @cached_property
    def _by_loose_form(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for word in self.words:
            index.setdefault(self._loose_form(word), []).append(word)
        return index

    def _loose_form(self, word: str) -> str:
        """Without what other tools lose in capitals: the sharp s, Greek accents and the dot of a foreign name's i."""
        if self.dotted_capital_i:
            return capitals(word, dotted_capital_i=True).replace("\N{LATIN CAPITAL LETTER SHARP S}", "SS")
        if word.isascii():
            return word.lower()
        return capitals(word).replace(_DOTTED_CAPITAL_I, "I").casefold().translate(_GREEK_ACCENTED)


def _nearest_variant(word: str, variants: list[str]) -> str | None:
    """Where the lexicon tells case apart, capitals at the start of a sentence or in a heading stand for small ones."""
    if len(variants) == 1:
        return variants[0]
    composed = unicodedata.normalize("NFC", word)
    for spelling in (composed, composed.lower()):
        for variant in variants:
            if unicodedata.normalize("NFC", variant) == spelling:
                return variant
    return None
