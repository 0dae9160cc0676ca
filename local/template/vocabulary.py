"""The words of the user's text, and their pronunciations."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from local.common.wsj_text import NOISE, cmudict_words, pronounce
from steps_py.console import say, warn
from steps_py.errors import require, some
from steps_py.kaldi.dictionary import RESERVED_WORDS, Pronunciation
from steps_py.kaldi.lexicon_file import read_lexicon_file
from steps_py.text.letter_case import capitals, has_dotted_capital_i
from steps_py.text.normaliser import normalise
from steps_py.text.tokens import is_tag
from steps_py.text.unspaced import lacks_word_spaces

UNKNOWN = "<UNK>"
_SILENCE_PHONES = {"sil": "SIL", "spn": "SPN", "nsn": "NSN"}


def words_and_lexicon(
    lines: Sequence[str], choice: str, model_words: set[str], language: str | None
) -> tuple[list[list[str]], list[Pronunciation]]:
    """`choice` is a file, cmudict or letters. The last two also pronounce the words of a language model."""
    fillers = pronounce([])
    dotted_capital_i = has_dotted_capital_i(language, model_words)
    model_words = {capitals(word, dotted_capital_i) for word in model_words if not is_tag(word)}
    if choice == "letters":
        sentences = _sentences(lines, model_words, language)
        if not model_words and lacks_word_spaces(lines):
            say("The text has no spaces between its words, so each character counts as a word.")
        return sentences, [*fillers, *_spelled(model_words.union(*sentences) - {NOISE, UNKNOWN})]
    if choice == "cmudict":
        known = cmudict_words() | {entry.word for entry in pronounce(model_words)}
        sentences = _sentences(lines, known, language)
        return sentences, pronounce(model_words.union(*sentences))
    lexicon = [*fillers, *_from_file(require(Path(choice), "Check --lexicon."), language)]
    return _sentences(lines, {entry.word for entry in lexicon}, language), lexicon


def _sentences(lines: Sequence[str], known: set[str], language: str | None) -> list[list[str]]:
    sentences = normalise(lines, known, language, split_compounds=True)
    tags = {word for word in set(chain.from_iterable(sentences)) if is_tag(word) and word.upper() != UNKNOWN}
    for sentence in sentences:
        sentence[:] = [NOISE if word in tags else word for word in sentence if word not in RESERVED_WORDS]
    return sentences


def _spelled(words: set[str]) -> list[Pronunciation]:
    if with_digits := sorted(word for word in words if any(character.isdigit() for character in word)):
        warn(f"each digit of {some(with_digits)} is taken for one sound. Numbers are learnt better when written out.")
    lexicon = []
    for word in sorted(words):
        if phones := tuple(f"u{ord(letter):x}x" for letter in _letters(word)):
            lexicon.append(Pronunciation(word, phones))
    return lexicon


def _letters(word: str) -> Iterable[str]:
    for character in word:
        if "\N{HANGUL SYLLABLE GA}" <= character <= "\N{HANGUL SYLLABLE HIH}":  # a block of two or three letters
            yield from unicodedata.normalize("NFD", character)
        elif unicodedata.category(character)[0] in "LMN":
            yield character


def _from_file(path: Path, language: str | None) -> list[Pronunciation]:
    """In capitals, unless letter case tells its words apart."""
    lexicon = []
    for entry in read_lexicon_file(path):
        phones = tuple(_SILENCE_PHONES.get(phone.lower(), phone) for phone in entry.phones)
        lexicon.append(Pronunciation(unicodedata.normalize("NFC", entry.word), phones, entry.probability))
    words = {entry.word for entry in lexicon if not is_tag(entry.word)}
    dotted_capital_i = has_dotted_capital_i(language, words)
    in_capitals = [replace(entry, word=capitals(entry.word, dotted_capital_i)) for entry in lexicon]
    if len({entry.word for entry in in_capitals if not is_tag(entry.word)}) < len(words):
        return [entry for entry in lexicon if not is_tag(entry.word)]
    return in_capitals
