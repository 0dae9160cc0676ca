"""Writing an ARPA model again in the regular form that Kaldi, OpenGrm and IRSTLM all read in the same way.

Every sentence keeps its probability. The counts are right, no n-gram is there twice or crosses the end of a sentence,
and each has its history listed. The n-grams wait in a file for each order, as only their words need to be in memory.
"""

import math
import shutil
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby
from pathlib import Path
from typing import IO

from steps_py.kaldi.arpa import LOG_ZERO, ArpaFile, Ngram

START = b"<s>"
END = b"</s>"


class RegularArpa:
    def __init__(
        self, source: ArpaFile, spelling: Mapping[bytes, bytes], folder: Path, marks: tuple[bytes, bytes] = (START, END)
    ) -> None:
        """`spelling` has the words to keep, and what to write for each; `marks` is that for a sentence's two ends."""
        self._folder = folder
        self._start, self._end = marks
        self._listed: dict[int, set[bytes]] = {}  # by order: the words, joined by spaces
        self._unlisted_histories: set[bytes] = set()
        self._orders_with_backoffs: set[int] = set()
        ngrams = chain(source.unigrams, source.longer_ngrams())
        self._store(self._respelled(ngrams, spelling))
        self._add_sentence_marks()
        self._add_implied(self._unlisted_histories, with_suffixes=False)

    def prepare_for_pruning(self) -> None:
        """OpenGrm needs each n-gram's suffix listed too, and IRSTLM needs them all in the order of the unigrams."""
        suffixes = set()
        for order, listed in self._listed.items():
            if order > 1:
                suffixes |= {key.partition(b" ")[2] for key in listed} - self._listed[order - 1]
        self._add_implied(suffixes, with_suffixes=True)
        rank = {key: position for position, (key, _, _) in enumerate(self._stored(1))}
        for order in self._listed:
            lines = self._file(order).read_bytes().split(b"\n")[:-1]
            lines.sort(key=lambda line: [rank[word] for word in line.split(b"\t")[1].split(b" ")])
            self._file(order).write_bytes(b"\n".join([*lines, b""]))

    def prepare_for_opengrm(self) -> None:
        """OpenGrm mends a model's sums with its back-off weights alone, and gives up where they cannot do it.

        That is where a history's words add up to more than 1, or are all the words that there are.
        """
        vocabulary = {key for key, probability, _ in self._stored(1) if probability > LOG_ZERO} - {self._start}
        for order in self._listed.keys() - {1}:
            lines = []
            for _, group in groupby(self._stored(order), key=lambda entry: entry[0].rpartition(b" ")[0]):
                entries = list(group)
                total = sum(10**probability for _, probability, _ in entries)
                has_every_word = vocabulary <= {key.rpartition(b" ")[2] for key, _, _ in entries}
                excess = math.log10(total) if total > 1 or has_every_word else 0.0
                lines += [_line(key, probability - excess, backoff) for key, probability, backoff in entries]
            self._file(order).write_bytes(b"".join(lines))

    def prepare_for_const_arpa(self) -> None:
        """Kaldi's const format forgets the back-off weight of a history that no n-gram continues."""
        continuations = set()
        for order in range(1, len(self._listed)):
            histories = {key.rpartition(b" ")[0] for key in self._listed[order + 1]}
            for key, _, backoff in self._stored(order):
                if backoff and key not in histories:
                    continuations.add(key + b" " + self._end)
        self._add_implied(continuations, with_suffixes=False)

    def write(self, stream: IO[bytes]) -> None:
        """This uses up the model, so that its memory is free for the program that reads the stream."""
        counts = {order: len(listed) for order, listed in sorted(self._listed.items())}
        self._listed.clear()
        stream.write(b"\\data\\\n")
        for order, count in counts.items():
            stream.write(b"ngram %d=%d\n" % (order, count))
        for order in counts:
            stream.write(b"\n\\%d-grams:\n" % order)
            with self._file(order).open("rb") as lines:
                if order == len(counts) and order in self._orders_with_backoffs:
                    stream.writelines(_without_backoffs(lines))
                else:
                    shutil.copyfileobj(lines, stream)
            self._file(order).unlink()
        stream.write(b"\n\\end\\\n")

    def _file(self, order: int) -> Path:
        return self._folder / f"{order}-grams"

    def _stored(self, order: int) -> Iterator[tuple[bytes, float, float]]:
        with self._file(order).open("rb") as lines:
            for line in lines:
                probability, key, *backoff = line.rstrip(b"\n").split(b"\t")
                yield key, float(probability), float(backoff[0]) if backoff else 0.0

    def _respelled(self, ngrams: Iterable[Ngram], spelling: Mapping[bytes, bytes]) -> Iterator[Ngram]:
        # Most n-grams have only such words, and one test of a set then spares them the rest.
        ordinary = {word for word, spelled in spelling.items() if spelled == word} - {self._start, self._end}
        for ngram in ngrams:
            words, probability, backoff = ngram
            if ordinary.issuperset(words):
                yield ngram
                continue
            try:
                words = [spelling[word] for word in words]
            except KeyError:
                continue
            if self._start not in words[1:] and self._end not in words[:-1]:
                yield words, probability, backoff

    def _store(self, ngrams: Iterable[Ngram]) -> None:
        for order, section in groupby(ngrams, key=lambda ngram: len(ngram[0])):
            listed = self._listed.setdefault(order, set())
            histories = self._listed.get(order - 1, set())
            with self._file(order).open("ab") as file:
                for words, probability, backoff in section:
                    key = b" ".join(words)
                    if key in listed:
                        continue
                    listed.add(key)
                    if order > 1 and (history := key.rpartition(b" ")[0]) not in histories:
                        self._unlisted_histories.add(history)
                    if backoff:
                        self._orders_with_backoffs.add(order)
                    file.write(_line(key, probability, 0.0 if words[-1] == self._end else backoff))

    def _add_sentence_marks(self) -> None:
        """If the model lacks them. The end then costs the same after any word, which changes no recogniser's choice."""
        as_any_word = -math.log10(len(self._listed.get(1, ())) + 1)
        self._store([([self._start], LOG_ZERO, 0.0), ([self._end], as_any_word, 0.0)])

    def _add_implied(self, keys: set[bytes], with_suffixes: bool) -> None:
        """List these n-grams and their histories, with the probabilities that backing off gives them."""
        missing = self._with_missing_parts(keys, with_suffixes)
        if not missing:
            return
        needed = {part for key in missing for part in _all_parts(key)}
        known = {}
        for order in self._listed:
            for key, probability, backoff in self._stored(order):
                if key in needed:
                    known[key] = (probability, backoff)
        by_order = sorted(missing, key=lambda key: (key.count(b" "), key))
        self._store((key.split(b" "), _backed_off_probability(key, known), 0.0) for key in by_order)

    def _with_missing_parts(self, keys: set[bytes], with_suffixes: bool) -> set[bytes]:
        missing: set[bytes] = set()
        waiting = list(keys)
        while waiting:
            key = waiting.pop()
            if key and key not in missing and key not in self._listed.get(key.count(b" ") + 1, ()):
                missing.add(key)
                waiting.append(key.rpartition(b" ")[0])
                if with_suffixes:
                    waiting.append(key.partition(b" ")[2])
        return missing


def _line(key: bytes, probability: float, backoff: float) -> bytes:
    if backoff:
        return b"%.8g\t%s\t%.8g\n" % (probability, key, backoff)
    return b"%.8g\t%s\n" % (probability, key)


def _without_backoffs(lines: Iterable[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield line.rpartition(b"\t")[0] + b"\n" if line.count(b"\t") == 2 else line


def _all_parts(key: bytes) -> Iterator[bytes]:
    words = key.split(b" ")
    for start in range(len(words)):
        for end in range(start + 1, len(words) + 1):
            yield b" ".join(words[start:end])


def _backed_off_probability(key: bytes, known: Mapping[bytes, tuple[float, float]]) -> float:
    weight = 0.0
    while key and key not in known:
        history = key.rpartition(b" ")[0]
        if history in known:
            weight += known[history][1]
        key = key.partition(b" ")[2]
    return max(weight + known[key][0], LOG_ZERO) if key else LOG_ZERO
