"""The tasks of scoring: best paths of one archive for every setting, then the tally of all of them."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from steps_py.algorithms.arrays import Integers
from steps_py.algorithms.error_statistics import paired_p_value, rate_interval
from steps_py.algorithms.lattice import Lattice, best_paths
from steps_py.errors import UserError, some
from steps_py.files import format_lines, from_json, to_json, write_atomically, write_json
from steps_py.kaldi.chain import Setting
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.lattices import read_lattices
from steps_py.steps.scoring import result, word_errors
from steps_py.steps.scoring.references import characters, ignored_spellings, reference_words
from steps_py.steps.scoring.result import Comparison, Rate, Result
from steps_py.steps.scoring.word_errors import Counts, align_words
from steps_py.text.letter_case import Spellings

_ARCS_AT_ONCE = 50_000
_ARCS_FOR_A_LATTICE = 100  # so that a batch of tiny lattices is bounded too
_PATHS = "paths.json"
# For each utterance: its distinct best paths, and which of them each setting picks.
Paths = dict[str, tuple[list[tuple[int, ...]], list[int]]]


@dataclass(frozen=True)
class Tally:
    data: Path
    lang: Path
    decode: Path
    settings: list[Setting]
    dev_errors: list[int]  # for each setting, on the other decodes that choose it
    counts_own_errors: bool  # beside those
    tuned_on_itself: bool  # also if they have some of the same speech
    ignored_words: list[str]
    tables: list[str]
    compared: Path | None
    system: str
    set: str
    with_characters: bool = False


def best_word_sequences(archive: Path, settings: list[Setting]) -> Iterator[tuple[str, list[tuple[int, ...]]]]:
    """For each utterance, the best path at each setting."""
    weights, penalties = np.array([(setting.lm_weight, setting.penalty) for setting in settings], float).T
    for batch in _batches(archive):
        yield from zip(batch, best_paths(list(batch.values()), weights, penalties), strict=True)


def find_paths(folder: Path, archive: Path, settings: list[Setting]) -> None:
    found: Paths = {}
    for key, paths in best_word_sequences(archive, settings):
        distinct = {path: position for position, path in enumerate(dict.fromkeys(paths))}
        found[key] = (list(distinct), [distinct[path] for path in paths])
    write_atomically(folder / _PATHS, to_json(found))


def _batches(archive: Path) -> Iterator[dict[str, Lattice]]:
    batch = {}
    arcs = 0
    for key, lattice in read_lattices(archive):
        batch[key] = lattice
        arcs += len(lattice.words) + _ARCS_FOR_A_LATTICE
        if arcs >= _ARCS_AT_ONCE:
            yield batch
            batch = {}
            arcs = 0
    if batch:
        yield batch


def tally(folder: Path, path_folders: list[Path], job: Tally) -> None:
    data = DataDir(job.data)
    lang = Lang(job.lang)
    ignored = ignored_spellings(lang, job.ignored_words)
    references = reference_words(data, lang, ignored)
    found: Paths = {}
    for path_folder in path_folders:
        found |= from_json((path_folder / _PATHS).read_bytes(), Paths)
    absent = [key for key in references if key not in found]
    if len(absent) == len(references):
        raise UserError(f"{job.decode} has no lattice for any utterance of {job.data}. Is it a decode of other data?")

    spelling = {number: word for word, number in lang.words.items()}
    # for each utterance, one for each setting
    hypotheses = {}
    counts = {}
    for key, reference in references.items():
        paths, picks = found.get(key, ([()], [0] * len(job.settings)))
        distinct = [_words_of(path, spelling, ignored, lang) for path in paths]
        distinct_counts = [Counts.of(align_words(reference, hypothesis)) for hypothesis in distinct]
        hypotheses[key] = [distinct[pick] for pick in picks]
        counts[key] = [distinct_counts[pick] for pick in picks]

    write_atomically(folder / result.FOLDER / "test_filt.txt", _format_sentences(references))
    deciding_errors = list(job.dev_errors)
    for index, setting in enumerate(job.settings):
        column = [by_setting[index] for by_setting in counts.values()]
        if job.counts_own_errors:
            deciding_errors[index] += Counts.total(column).errors
        write_atomically(folder / setting.wer_file, word_errors.format_wer(column, len(absent)))
        sentences = _format_sentences({key: by_setting[index] for key, by_setting in hypotheses.items()})
        write_atomically(folder / result.FOLDER / f"penalty_{setting.penalty}/{setting.lm_weight}.txt", sentences)
    # Of settings that tie, the middle one is the safest bet for other data.
    tied = [index for index, errors in enumerate(deciding_errors) if errors == min(deciding_errors)]
    best = tied[len(tied) // 2]
    chosen = {key: by_setting[best] for key, by_setting in hypotheses.items()}
    character_rate = _count_characters(folder, data, lang, references, chosen) if job.with_characters else None
    alignments = {key: align_words(reference, chosen[key]) for key, reference in references.items()}
    _write_details(folder, job, data, job.settings[best], alignments, absent, character_rate)


def _words_of(path: tuple[int, ...], spelling: Mapping[int, str], ignored: set[str], lang: Lang) -> list[str]:
    try:
        return [spelling[number] for number in path if spelling[number] not in ignored]
    except KeyError:
        raise UserError(
            f"the lattices have words that {lang.path} lacks. Give the graph they were made with."
        ) from None


def _format_sentences(sentences: Mapping[str, list[str]]) -> str:
    return format_lines([key, *words] for key, words in sentences.items())


def _count_characters(
    folder: Path, data: DataDir, lang: Lang, references: dict[str, list[str]], hypotheses: dict[str, list[str]]
) -> Rate:
    dotted_capital_i = Spellings(lang.words).dotted_capital_i
    alignments = {}
    for key, reference in references.items():
        spoken = characters(reference, dotted_capital_i)
        alignments[key] = align_words(spoken, characters(hypotheses[key], dotted_capital_i))
    counts = {key: Counts.of(pairs) for key, pairs in alignments.items()}
    details = {
        "best_cer": word_errors.format_rate("CER", Counts.total(counts.values())) + "\n",
        "cer_details/per_utt": word_errors.format_per_utterance(alignments),
        "cer_details/ops": word_errors.format_operations(alignments.values()),
    }
    for name, text in details.items():
        write_atomically(folder / result.FOLDER / name, text)
    units = _Units(data, {key: one.words for key, one in counts.items()})
    return units.rate({key: one.errors for key, one in counts.items()})


def _write_details(
    folder: Path,
    job: Tally,
    data: DataDir,
    setting: Setting,
    alignments: dict[str, list[word_errors.Pair]],
    absent: list[str],
    character_rate: Rate | None,
) -> None:
    counts = {key: Counts.of(pairs) for key, pairs in alignments.items()}
    errors = {key: one.errors for key, one in counts.items()}
    units = _Units(data, {key: one.words for key, one in counts.items()})
    rate = units.rate(errors)
    breakdowns = {}
    for name in job.tables:
        table = data.per_utterance(name)
        groups: dict[str, dict[str, int]] = {}
        for key, count in errors.items():
            groups.setdefault(table.get(key, "(not listed)"), {})[key] = count
        breakdowns[name] = {value: units.rate(groups[value]) for value in sorted(groups, key=_numbers_first)}
    comparison = _compare(job.compared, counts, units) if job.compared else None
    outcome = Result(job.system, job.set, setting, job.tuned_on_itself, rate, breakdowns, comparison, absent)
    outcome = replace(
        outcome, data=os.path.relpath(job.data.resolve(), job.decode.resolve()), character_rate=character_rate
    )
    write_json(folder / result.FILE, outcome)
    first_line = (folder / setting.wer_file).read_text().partition("\n")[0]
    details = {
        "best_wer": f"{first_line} {job.decode / setting.wer_file}\n",
        "wer_details/lmwt": f"{setting.lm_weight}\n",
        "wer_details/wip": f"{setting.penalty}\n",
        "wer_details/per_utt": word_errors.format_per_utterance(alignments),
        "wer_details/per_spk": word_errors.format_per_speaker(counts, data.speakers),
        "wer_details/ops": word_errors.format_operations(alignments.values()),
        "wer_details/wer_bootci": f"Set1: %WER {rate.percent:.2f} 95% Conf Interval [ {rate.low}, {rate.high} ]\n",
    }
    for name, text in details.items():
        write_atomically(folder / result.FOLDER / name, text)


def _numbers_first(value: str) -> tuple[float, str]:
    try:
        return float(value), ""
    except ValueError:
        return float("inf"), value


class _Units:
    """Copies of one utterance, as in several noises, err together, so they are resampled together."""

    def __init__(self, data: DataDir, words: Mapping[str, int]) -> None:
        self.originals = data["utt2uniq"] if "utt2uniq" in data else {}
        self.words = words

    def pooled(self, values: Mapping[str, int]) -> Integers:
        _, units = np.unique([self.originals.get(key, key) for key in values], return_inverse=True)
        return np.bincount(units, list(values.values())).astype(int)

    def rate(self, errors: Mapping[str, int]) -> Rate:
        pooled_errors = self.pooled(errors)
        words = self.pooled({key: self.words[key] for key in errors})
        low, high = rate_interval(pooled_errors, words)
        return Rate(int(pooled_errors.sum()), int(words.sum()), round(low, 2), round(high, 2))


def _compare(other_dir: Path, counts: Mapping[str, Counts], units: _Units) -> Comparison:
    other = word_errors.read_per_utterance(other_dir)
    if differing := [key for key in counts if key not in other or other[key].words != counts[key].words]:
        raise UserError(
            f"{other_dir} was not scored on the same references ({some(differing)}), so it cannot be paired."
        )
    differences = {key: one.errors - other[key].errors for key, one in counts.items()}
    return Comparison(str(other_dir), units.rate(differences), paired_p_value(units.pooled(differences)))
