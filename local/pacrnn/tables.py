"""Word and phone error rates of each system of the PAC-RNN recipe, as mean and standard deviation over its seeds."""

import argparse
import re
from pathlib import Path
from statistics import fmean, stdev

from local.common.paper_tables import publish_table
from steps_py.cli.main import run_with_plain_errors
from steps_py.errors import require
from steps_py.files import read_fields
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.network_files import read_description
from steps_py.kaldi.tables import read_table
from steps_py.steps.scoring import result
from steps_py.steps.scoring.word_errors import Counts, align_words

SETS = ("dev", "test", "test_talker")

Lexicon = dict[str, list[str]]


def read_phone_map(path: Path) -> dict[str, str]:
    """The last column replaces the one before it."""
    return {fields[-2]: fields[-1] for fields in read_fields(path) if len(fields) > 1}


def read_pronunciations(lang: Lang, phone_map: dict[str, str]) -> Lexicon:
    """Each word's first, without the marks of position in the word."""
    lexicon: Lexicon = {}
    for word, _, *marked in read_fields(lang.file("phones/align_lexicon.txt")):
        phones = [re.sub(r"_[BEIS]$", "", phone) for phone in marked]
        lexicon.setdefault(word, [phone_map.get(phone, phone) for phone in phones])
    return lexicon


def phones_of(text: str, lexicon: Lexicon) -> list[str]:
    phones = []
    for word in text.split():
        phones += lexicon.get(word, [word])
    return phones


def word_error_rate(decode: Path) -> float:
    return result.read_result(decode / result.FILE).rate.percent


def phone_error_rate(decode: Path, lexicon: Lexicon) -> float:
    """Of the phones that spell the recognised words, against those that spell the reference."""
    setting = result.read_result(decode / result.FILE).setting
    scoring = decode / result.FOLDER
    hypotheses = read_table(scoring / f"penalty_{setting.penalty}/{setting.lm_weight}.txt")
    counts = []
    for key, reference in read_table(scoring / "test_filt.txt").items():
        alignment = align_words(phones_of(reference, lexicon), phones_of(hypotheses[key], lexicon))
        counts.append(Counts.of(alignment))
    total = Counts.total(counts)
    return 100 * total.errors / total.words


def mean_and_deviation(values: list[float]) -> str:
    if len(values) == 1:
        return f"{values[0]:.1f}"
    return f"{fmean(values):.1f} ± {stdev(values):.1f}"


def models_by_system(exp: Path) -> dict[str, list[Path]]:
    """Each line of exp/systems starts with SYSTEM/seedN."""
    models: dict[str, list[Path]] = {}
    for name, *_ in read_fields(require(exp / "systems", "Run stage 3.")):
        system = name.partition("/")[0]
        models.setdefault(system, []).append(exp / name)
    return models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phone-map", type=Path)
    parser.add_argument("lang", type=Path)
    parser.add_argument("exp", type=Path)
    args = parser.parse_args()
    phone_map = read_phone_map(args.phone_map) if args.phone_map else {}
    lexicon = read_pronunciations(Lang(args.lang), phone_map)

    header = ["system", "parameters"]
    for name in SETS:
        header += [f"{name} WER", f"{name} PER"]
    rows = []
    for system, models in models_by_system(args.exp).items():
        description = read_description(models[0])
        row = [system, f"{description.parameters:,}" if description else ""]
        for name in SETS:
            decodes = [require(model / f"decode_{name}", "Run stage 3.") for model in models]
            row.append(mean_and_deviation([word_error_rate(decode) for decode in decodes]))
            row.append(mean_and_deviation([phone_error_rate(decode, lexicon) for decode in decodes]))
        rows.append(row)
    publish_table(args.exp / "report/seeds.csv", "Mean and standard deviation over seeds, in percent", header, rows)


if __name__ == "__main__":
    run_with_plain_errors(main)
