"""Aligning hypotheses with references, and writing that as upstream's scoring does."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from steps_py.errors import require
from steps_py.files import read_text

GAP = "***"
Pair = tuple[str, str, str]  # reference word, hypothesis word, and C, S, I or D
_OPERATIONS = {"equal": "C", "replace": "S", "insert": "I", "delete": "D"}
_OPERATION_NAMES = {"C": "correct", "D": "deletion", "I": "insertion", "S": "substitution"}


class Counts(NamedTuple):
    correct: int
    substituted: int
    inserted: int
    deleted: int

    @staticmethod
    def of(pairs: Sequence[Pair]) -> "Counts":
        operations = [operation for _, _, operation in pairs]
        return Counts(*(operations.count(operation) for operation in "CSID"))

    @staticmethod
    def total(all_counts: Iterable["Counts"]) -> "Counts":
        return Counts(*(sum(column) for column in zip(*all_counts, strict=True)))

    @property
    def errors(self) -> int:
        return self.substituted + self.inserted + self.deleted

    @property
    def words(self) -> int:
        return self.correct + self.substituted + self.deleted


def align_words(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Pair]:
    pairs = []
    for block in Levenshtein.opcodes(reference, hypothesis):
        spoken = reference[block.src_start : block.src_end]
        recognised = hypothesis[block.dest_start : block.dest_end]
        pairs += [(*words, _OPERATIONS[block.tag]) for words in zip_longest(spoken, recognised, fillvalue=GAP)]
    return pairs


def format_rate(name: str, total: Counts) -> str:
    kinds = f"{total.inserted} ins, {total.deleted} del, {total.substituted} sub"
    return f"%{name} {100 * total.errors / total.words:.2f} [ {total.errors} / {total.words}, {kinds} ]"


def format_wer(counts: Sequence[Counts], absent: int) -> str:
    wrong = len([one for one in counts if one.errors])
    return (
        f"{format_rate('WER', Counts.total(counts))}\n"
        f"%SER {100 * wrong / len(counts):.2f} [ {wrong} / {len(counts)} ]\n"
        f"Scored {len(counts)} sentences, {absent} not present in hyp.\n"
    )


def format_per_utterance(alignments: Mapping[str, Sequence[Pair]]) -> str:
    lines = []
    for key, pairs in alignments.items():
        widths = [max(map(len, pair)) for pair in pairs]
        for row, label in enumerate(("ref", "hyp", "op ")):
            cells = (pair[row].center(width) for pair, width in zip(pairs, widths, strict=True))
            lines.append(f"{key} {label}  {'  '.join(cells)}\n")
        lines.append(f"{key} #csid {' '.join(map(str, Counts.of(pairs)))}\n")
    return "".join(lines)


def read_per_utterance(decode_dir: Path) -> dict[str, Counts]:
    path = require(decode_dir / "scoring_kaldi/wer_details/per_utt", f"Score {decode_dir} first.")
    found = re.findall(r"^(\S+) #csid (\d+) (\d+) (\d+) (\d+)", read_text(path), re.MULTILINE)
    return {key: Counts(int(c), int(s), int(i), int(d)) for key, c, s, i, d in found}


def format_per_speaker(counts: Mapping[str, Counts], speakers: Mapping[str, Sequence[str]]) -> str:
    rows: list[Sequence[object]] = [("SPEAKER", "id", "#SENT", "#WORD", "Corr", "Sub", "Ins", "Del", "Err", "S.Err")]
    for speaker, keys in (*speakers.items(), ("SUM", list(counts))):
        total = Counts.total(counts[key] for key in keys)
        wrong = len([key for key in keys if counts[key].errors])
        shares = [f"{100 * count / max(total.words, 1):.2f}" for count in (*total, total.errors)]
        rows.append((speaker, "raw", len(keys), total.words, *total, total.errors, wrong))
        rows.append((speaker, "sys", len(keys), total.words, *shares, f"{100 * wrong / len(keys):.2f}"))
    width = max(len(str(row[0])) for row in rows)
    return "".join(
        f"{row[0]:<{width}} {row[1]:<3}" + "".join(f" {cell:>10}" for cell in row[2:]) + "\n" for row in rows
    )


def format_operations(alignments: Iterable[Sequence[Pair]]) -> str:
    counts = Counter(pair for pairs in alignments for pair in pairs)
    ordered = sorted(counts, key=lambda pair: (pair[2], -counts[pair], pair))
    return "".join(
        f"{_OPERATION_NAMES[pair[2]]:<13} {pair[0]:>12} {pair[1]:>12} {counts[pair]:>6}\n" for pair in ordered
    )
