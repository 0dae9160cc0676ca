"""Word and phone error rates of each system of the PAC-RNN recipe, as mean and standard deviation over its seeds."""

import argparse
import re
from pathlib import Path
from statistics import fmean, stdev

from local.common.paper_tables import show
from steps_py.cli.main import run_with_plain_errors
from steps_py.errors import require
from steps_py.files import read_fields
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.network_files import read_description
from steps_py.kaldi.tables import read_table
from steps_py.steps.scoring import result
from steps_py.steps.scoring.word_errors import Counts, align_words


def read_pronunciations(lang: Lang, phone_map: Path | None) -> dict[str, list[str]]:
    """Each word's first, without the marks of position in the word."""
    merged = {fields[-2]: fields[-1] for fields in read_fields(phone_map) if len(fields) > 1} if phone_map else {}
    lexicon: dict[str, list[str]] = {}
    for word, _, *phones in read_fields(lang.file("phones/align_lexicon.txt")):
        lexicon.setdefault(word, [merged.get(bare := re.sub(r"_[BEIS]$", "", phone), bare) for phone in phones])
    return lexicon


def error_rates(decode: Path, lexicon: dict[str, list[str]]) -> tuple[float, float]:
    """Of the words, and of the phones that spell the reference and the recognised words."""
    outcome, scoring = result.read_result(decode / result.FILE), decode / result.FOLDER
    heard = read_table(scoring / f"penalty_{outcome.setting.penalty}/{outcome.setting.lm_weight}.txt")
    counts = []
    for key, reference in read_table(scoring / "test_filt.txt").items():
        spelled = (
            [phone for word in text.split() for phone in lexicon.get(word, [word])] for text in (reference, heard[key])
        )
        counts.append(Counts.of(align_words(*spelled)))
    phones = Counts.total(counts)
    return outcome.rate.percent, 100 * phones.errors / phones.words


def spread(values: tuple[float, ...]) -> str:
    return f"{fmean(values):.1f} ± {stdev(values):.1f}" if len(values) > 1 else f"{values[0]:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--phone-map", type=Path)
    parser.add_argument("lang", type=Path)
    parser.add_argument("exp", type=Path)
    args = parser.parse_args()
    lexicon, runs = read_pronunciations(Lang(args.lang), args.phone_map), dict[str, list[Path]]()
    for name, *_ in read_fields(require(args.exp / "systems", "Run stage 3.")):
        runs.setdefault(name.partition("/")[0], []).append(args.exp / name)
    sets, rows = ("dev", "test", "test_talker"), []
    for system, models in runs.items():
        description = read_description(models[0])
        rows.append([system, f"{description.parameters:,}" if description else ""])
        for name in sets:
            rates = [error_rates(require(model / f"decode_{name}", "Run stage 3."), lexicon) for model in models]
            rows[-1] += map(spread, zip(*rates, strict=True))
    header = ["system", "parameters", *(f"{name} {unit}" for name in sets for unit in ("WER", "PER"))]
    show(args.exp / "report/seeds.csv", "Mean and standard deviation over seeds, in percent", header, rows)


if __name__ == "__main__":
    run_with_plain_errors(main)
