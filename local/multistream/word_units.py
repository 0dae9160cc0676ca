"""A dict directory for whole-word models: each word gets phones of its own, as many as it had."""

import argparse
from pathlib import Path

from steps_py.cli.main import run_with_plain_errors
from steps_py.files import read_fields
from steps_py.kaldi.dictionary import RESERVED_WORDS, Pronunciation, write_dictionary
from steps_py.kaldi.lang import Lang


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lang", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    lang, lexicon = Lang(args.lang), dict[str, Pronunciation]()
    silence = set(lang.value("phones/silence.txt").split())
    for word, _, *phones in read_fields(lang.file("phones/align_lexicon.txt")):
        own = tuple(f"w{lang.words[word]}p{place}x" for place in range(len(phones)))
        if word not in (*RESERVED_WORDS, *lexicon):
            lexicon[word] = Pronunciation(word, ("SIL",) if silence.issuperset(phones) else own)
    write_dictionary(args.out, list(lexicon.values()), ["SIL"])


if __name__ == "__main__":
    run_with_plain_errors(main)
