"""What is counted: the words of the transcripts, and the characters of words."""

from collections.abc import Collection, Iterable
from itertools import chain

from steps_py.errors import UserError
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.lang import Lang
from steps_py.text.letter_case import Spellings, capitals


def ignored_spellings(lang: Lang, ignored: Iterable[str]) -> set[str]:
    spellings = Spellings(lang.words)
    return {spellings.find(word) or word for word in ignored}


def reference_words(data: DataDir, lang: Lang, ignored: Collection[str]) -> dict[str, list[str]]:
    """In the lexicon's spelling. A tag that the lexicon lacks is a note on the recording, and no word."""
    sentences = lang.spell([data["text"][key] for key in data.utterances], more_words=ignored)
    dropped = {*ignored, "<s>", "</s>"}
    if unknown := set(chain.from_iterable(sentences)).difference(lang.words):
        from steps_py.text.tokens import is_tag

        dropped.update(word for word in unknown if is_tag(word))
    references = {}
    for key, words in zip(data.utterances, sentences, strict=True):
        references[key] = [word for word in words if word not in dropped]
    if not any(references.values()):
        raise UserError(f"{data.path / 'text'} has no words to score.")
    return references


def characters(words: Iterable[str], dotted_capital_i: bool = False) -> list[str]:
    """The code points of the words in capitals, without spaces. A tag counts as one."""
    from steps_py.text.tokens import is_tag

    units = []
    for word in words:
        units += [word] if is_tag(word) else list(capitals(word, dotted_capital_i))
    return units
