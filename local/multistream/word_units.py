"""A dict directory for whole-word models: each word gets phones of its own, as many as it had."""

import argparse
from pathlib import Path

from steps_py.cli.main import run_with_plain_errors
from steps_py.files import read_fields
from steps_py.kaldi.dictionary import RESERVED_WORDS, Pronunciation, write_dictionary
from steps_py.kaldi.lang import Lang


def whole_word_lexicon(lang: Lang) -> list[Pronunciation]:
    """From the first pronunciation of each word. Words that are only silence stay silence."""
    silence = set(lang.value("phones/silence.txt").split())
    lexicon: dict[str, Pronunciation] = {}
    for word, _, *phones in read_fields(lang.file("phones/align_lexicon.txt")):
        if word in RESERVED_WORDS or word in lexicon:
            continue
        if silence.issuperset(phones):
            units = ["SIL"]
        else:
            # The final x keeps the number before it from being taken for a mark of stress.
            units = [f"w{lang.words[word]}p{place}x" for place in range(len(phones))]
        lexicon[word] = Pronunciation(word, tuple(units))
    return list(lexicon.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lang", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    write_dictionary(args.out, whole_word_lexicon(Lang(args.lang)), ["SIL"])


if __name__ == "__main__":
    run_with_plain_errors(main)
