"""Scripts that put no space between words: Chinese, Japanese, Thai, Lao, Khmer and Burmese."""

from collections.abc import Callable, Iterable

import regex

_LETTER = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u30fc]"
# A letter with the marks that are written on it.
_CHARACTER = regex.compile(rf"(?={_LETTER})\X")
RUN = regex.compile(rf"((?:{_CHARACTER.pattern})+)")
_SPACE_BETWEEN_CHARACTERS = regex.compile(rf"(?<={_LETTER})[ \t\u200b]+(?={_LETTER})")
# Words have two to four characters on average, and the phrases that Thai sets apart have far more.
_MOST_CHARACTERS_FOR_A_SPACE = 6
_LONGEST_WORD = 24


def lacks_word_spaces(lines: Iterable[str]) -> bool:
    """Whether there is text in such a script, and nobody has split it into words."""
    text = "\n".join(line for line in lines if not line.isascii())
    spaces = len(_SPACE_BETWEEN_CHARACTERS.findall(text))
    return len(_CHARACTER.findall(text)) > _MOST_CHARACTERS_FOR_A_SPACE * spaces


def split_run(run: str, find_word: Callable[[str], str | None]) -> list[str]:
    """Into as few of the lexicon's words as possible, and single characters where it has none."""
    characters = _CHARACTER.findall(run)
    # For each end: the unknown characters and the words up to there, the last word's start, and that word.
    best = [(0, 0, 0, "")]
    for end in range(1, len(characters) + 1):
        unknown, count, _, _ = best[end - 1]
        choices = [(unknown + 1, count + 1, end - 1, characters[end - 1])]
        for start in range(max(0, end - _LONGEST_WORD), end):
            if word := find_word("".join(characters[start:end])):
                unknown, count, _, _ = best[start]
                choices.append((unknown, count + 1, start, word))
        best.append(min(choices))
    words = []
    end = len(characters)
    while end:
        _, _, end, word = best[end]
        words.append(word)
    return words[::-1]


def characters_of(run: str) -> list[str]:
    return _CHARACTER.findall(run)
