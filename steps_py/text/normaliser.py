"""From transcripts as people write them to the words that a recogniser knows."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import chain

import regex

from steps_py.text import tokens, unspaced
from steps_py.text.letter_case import Spellings, capitals, has_dotted_capital_i

# Prose has few of its punctuated words in any lexicon, and a corpus that was prepared for one has nearly all.
_LEAST_KNOWN_SHARE = 0.8
_PUNCTUATED = regex.compile(r"^[^\w']|[^\w']$|[^\w'\-]")
_DUTCH_SHORT_FORMS = {"'S", "'T", "'N", "'K", "'M", "'R"}
# As in well-known and l'homme.
_COMPOUND_JOINT = regex.compile(r"[-_]+|(?<=^\w{1,6}')")
_SENTENCE_MARKS = ("<s>", "</s>")


def normalise(
    lines: Sequence[str], lexicon: Collection[str] = (), language: str | None = None, split_compounds: bool = False
) -> list[list[str]]:
    """The words of each line: in the lexicon's spelling where it has them, and else in capitals.

    Text that already follows the lexicon, such as WSJ's with its ,COMMA and its broken-off words, changes at most
    its letter case. So does text without any punctuation, unless `split_compounds` asks for more. A tag stays one word.
    """
    if not language and not lexicon and has_dotted_capital_i(None, lines):
        language = "tr"
    speller = _Speller(Spellings(lexicon, language), unspaced.lacks_word_spaces(lines))
    if lexicon and _follows_lexicon(lines, lexicon, if_unpunctuated=not split_compounds):
        words_of = cache(speller.as_written)
    else:
        words_of = cache(speller.as_spoken)
        lines = [tokens.without_single_quotes(line) for line in lines]
    sentences = []
    for line in lines:
        words = chain.from_iterable(words_of(chunk) for chunk in tokens.chunks(line))
        sentences.append([word for word in words if word.lower() not in _SENTENCE_MARKS])
    return sentences


def _follows_lexicon(lines: Sequence[str], lexicon: Collection[str], if_unpunctuated: bool) -> bool:
    """Judged by the words that normalising would change most. Tags say nothing, as prose has them too."""
    telling = known = 0
    for word, count in Counter(word for line in lines for word in line.split()).items():
        if tokens.is_tag(word):
            continue
        if _PUNCTUATED.search(word) or (len(word) > 1 and unspaced.RUN.search(word)):
            telling += count
            if word in lexicon:
                known += count
    return known >= _LEAST_KNOWN_SHARE * telling if telling else if_unpunctuated


class _Speller:
    """Gives the words of a chunk, which is what stands between two spaces."""

    def __init__(self, spellings: Spellings, split_characters: bool) -> None:
        self._spellings = spellings
        self._split_characters = split_characters

    def as_written(self, chunk: str) -> list[str]:
        if tokens.is_tag(chunk) and not self._are_known(chunk.split()):
            return [self._tag(chunk)]
        return [self._spellings.find(word) or word for word in chunk.split()]

    def as_spoken(self, chunk: str) -> list[str]:
        if self._are_known(chunk.split()) and not self._is_word_and_full_stop(chunk):
            return chunk.split()
        words = []
        for token in tokens.tokens(chunk):
            words += [self._tag(token)] if tokens.is_tag(token) else self._word(token)
        # The punctuation can belong to the word, as in !sil and th-.
        if not self._are_known(words) and (whole := self._spellings.find(tokens.in_plain_characters(chunk))):
            return [whole]
        return words

    def _are_known(self, words: Iterable[str]) -> bool:
        return all(word in self._spellings.words for word in words)

    def _capitals(self, word: str) -> str:
        return capitals(word, self._spellings.dotted_capital_i)

    def _is_word_and_full_stop(self, chunk: str) -> bool:
        """CMUdict has `in.` for inch, but in prose that ends a sentence. A single letter keeps its stop."""
        return len(chunk) > 2 and chunk.endswith(".") and chunk[:-1].isalpha() and self._are_known([chunk[:-1]])

    def _tag(self, tag: str) -> str:
        joined = "_".join(tag.split())
        return self._spellings.find(joined) or capitals(joined)

    def _word(self, token: str) -> list[str]:
        bare = token.strip("'")
        for form in (token, bare, f"{bare}.", bare.rstrip("."), bare.replace(".", "")):
            if known := self._spellings.find(form):
                return [known]
        if unspaced.RUN.search(bare):
            return self._unspaced_words(bare)
        parts = [self._spellings.find(part) for part in _COMPOUND_JOINT.split(bare)]
        if None not in parts:
            return [part for part in parts if part]
        if token.upper() in _DUTCH_SHORT_FORMS:
            return [token.upper()]
        return [self._capitals(bare)]

    def _unspaced_words(self, token: str) -> list[str]:
        if not self._spellings.words and not self._split_characters:
            return [self._capitals(token)]
        words = []
        for piece in unspaced.RUN.split(token):
            if not unspaced.RUN.fullmatch(piece):
                for other in tokens.tokens(piece):
                    words += self._word(other)
            elif self._spellings.words:
                words += unspaced.split_run(piece, self._spellings.find)
            else:
                words += unspaced.characters_of(piece)
        return words
