"""From one data directory of the user's: sets that share no speaker, a dict directory, and model sizes to suit.

Writes OUT/train, OUT/dev, OUT/test, OUT/dict, OUT/unknown_words.txt and OUT/sizes. Unless an ARPA file is given, it
also writes OUT/lm_text, the sentences to estimate a language model from.
"""

import argparse
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from local.common.wsj_text import NOISE, SILENCE_PHONES
from local.template.sets import choose_rate, model_sizes, split_speakers
from local.template.vocabulary import words_and_lexicon
from steps_py.cli.main import run_with_plain_errors
from steps_py.console import print_table, say, warn
from steps_py.errors import UserError, some
from steps_py.files import format_lines
from steps_py.jobs.step import publish_files
from steps_py.kaldi.arpa import arpa_vocabulary, is_arpa
from steps_py.kaldi.datadir import FEATURE_FILES, DataDir, format_data_dir
from steps_py.kaldi.dictionary import write_dictionary
from steps_py.kaldi.sources import read_sources
from steps_py.kaldi.utterance_audio import map_utterances
from steps_py.steps.data.output import publish_tables
from steps_py.text.letter_case import Spellings
from steps_py.text.streams import text_lines

_MOST_UNKNOWN_SHARE = 0.1


def prepare(source: Path, out: Path, lexicon: str, lm: Path | None, language: str | None) -> None:
    data = DataDir(source)
    transcripts = data.need("text")
    has_arpa = lm is not None and is_arpa(lm)
    arpa_words = arpa_vocabulary(lm) if lm and has_arpa else set()
    more_lines = list(text_lines(lm)) if lm and not has_arpa else []
    sentences, entries = words_and_lexicon([*transcripts.values(), *more_lines], lexicon, arpa_words, language)
    text = dict(zip(transcripts, sentences, strict=False))
    if not any(text.values()):
        raise UserError(f"{source / 'text'} has no words.")
    known = {entry.word for entry in entries}
    files = {"unknown_words.txt": _list_unknown(text.values(), known, out / "unknown_words.txt")}

    rates, seconds = _measure_audio(data)
    speaker_seconds = {speaker: sum(seconds[key] for key in keys) for speaker, keys in data.speakers.items()}
    speakers = split_speakers(speaker_seconds)
    sets = {name: _utterances_of(data, members) for name, members in speakers.items()}
    if has_arpa:
        spellings = Spellings(known)
        recognisable = {spelled for word in arpa_words if (spelled := spellings.find(word))}
    else:
        lm_text = [*(text[key] for key in sets["train"]), *sentences[len(text) :]]
        files["lm_text"] = format_lines(sentence for sentence in lm_text if sentence)
        recognisable = known.intersection(chain.from_iterable(lm_text))
    hours = sum(seconds[key] for key in sets["train"]) / 3600
    sizes = {"rate": choose_rate(rates, seconds), **model_sizes(hours)}
    files["sizes"] = format_lines(sizes.items())

    write_dictionary(out / "dict", entries, SILENCE_PHONES)
    rows = []
    unknown_shares = {}
    for name, keys in sets.items():
        _write_set(data, {key: " ".join(text[key]) for key in keys}, out / name)
        unknown_shares[name] = _unknown_share((text[key] for key in keys), recognisable)
        minutes = sum(seconds[key] for key in keys) / 60
        rows.append([name, str(len(speakers[name])), str(len(keys)), f"{minutes:.1f}", f"{unknown_shares[name]:.1%}"])
    publish_files("template_prepare", out, files, slot="template")
    print_table(["set", "speakers", "utterances", "minutes", "unknown words"], rows)
    say("sizes: " + ", ".join(f"{name} {value}" for name, value in sizes.items()))
    if max(unknown_shares["dev"], unknown_shares["test"]) > _MOST_UNKNOWN_SHARE:
        warn(
            f"{unknown_shares['dev']:.0%} of the dev set's words and {unknown_shares['test']:.0%} of the test set's "
            "are unknown to the lexicon or the language model, so every system will get them wrong. "
            "Give --lm with more text in this language."
        )


def _list_unknown(sentences: Iterable[list[str]], known: set[str], path: Path) -> str:
    """The words that the lexicon lacks, with their counts."""
    counts = Counter(chain.from_iterable(sentences))
    unknown = {word: count for word, count in counts.most_common() if word not in known}
    share = sum(unknown.values()) / counts.total()
    problem = f"{len(unknown)} words, {share:.1%} of the text, are not in the lexicon"
    if share > 1 / 3:
        raise UserError(
            f"{problem}: {some(unknown)}. Give --lexicon, or --letters true for a language other than English."
        )
    if unknown:
        warn(f"{problem}, and cannot be recognised: {some(unknown)}. All are in {path}.")
    return format_lines(unknown.items())


def _unknown_share(sentences: Iterable[list[str]], recognisable: set[str]) -> float:
    scored = [word for word in chain.from_iterable(sentences) if word != NOISE]
    return len([word for word in scored if word not in recognisable]) / max(len(scored), 1)


def _measure_audio(data: DataDir) -> tuple[dict[str, int], dict[str, float]]:
    """Each utterance's sample rate and seconds."""
    rates = {}
    seconds = {}
    found = map_utterances(read_sources(data), lambda _, audio: (audio.source.utterance, audio.rate, audio.length))
    for key, rate, length in found:
        rates[key] = rate
        seconds[key] = length / rate
    return rates, seconds


def _utterances_of(data: DataDir, speakers: list[str]) -> list[str]:
    return sorted(chain.from_iterable(data.speakers[speaker] for speaker in speakers))


def _write_set(data: DataDir, text: dict[str, str], out: Path) -> None:
    tables = {name: table for name, table in data.subset(list(text)).items() if name not in FEATURE_FILES}
    publish_tables("template_prepare", format_data_dir(tables | {"text": text}), out, lambda: [data.path])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lexicon", default="cmudict", help="a file, cmudict or letters")
    parser.add_argument("--lm", type=Path, help="an ARPA file or plain text, whose words the lexicon should have too")
    parser.add_argument("--language", help="a code such as tr, for the rules of letter case")
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    prepare(**vars(parser.parse_args()))


if __name__ == "__main__":
    run_with_plain_errors(main)
