"""Reading ARPA language models as the toolkits write them.

Words stay bytes. Only spaces and tabs part them, whatever else Unicode calls a space, and big models read faster so.
"""

import math
import re
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

from steps_py.errors import UserError
from steps_py.kaldi.dictionary import RESERVED_WORDS
from steps_py.text.streams import not_utf8, numbered_lines

MAX_ORDER = 20
# What the format writes for the logarithm of zero. With a true infinity, determinising a graph never ends.
LOG_ZERO = -99.0
# The words, and the logarithms to base 10 of their probability and their back-off weight.
Ngram = tuple[list[bytes], float, float]

_MOST_PREAMBLE_LINES = 10_000
_COUNT = re.compile(rb"ngram\s+(\d{1,9})\s*=\s*(\d{1,18})", re.IGNORECASE)
_SECTION = re.compile(rb"\\(\d{1,9})-grams:", re.IGNORECASE)
_UNIGRAM = re.compile(rb"[-+]?(\.?\d\S*|inf|infinity)[ \t]+\S", re.IGNORECASE)
# bytes.split takes these two for spaces, and KenLM keeps them in words.
_HIDE_FORM_FEEDS = bytes.maketrans(b"\v\f", b"\x1a\x1a")
# A model of web text can have a few broken words. One in another encoding has many.
_MOST_BROKEN_SHARE = 0.005


class ArpaFile:
    """Reads the header and the unigrams at once, and the longer n-grams on request."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.declared_counts: dict[int, int] = {}
        self.counts = {1: 0}
        self._line_number = 0
        self._ngrams = self._read_ngrams(self._lines_after_header())
        self._first_longer: list[Ngram] = []
        self.unigrams = self._read_unigrams()

    def longer_ngrams(self) -> Iterator[Ngram]:
        """In the file's order, which is by length. They can be read once."""
        return chain(self._first_longer, self._ngrams)

    def vocabulary(self) -> list[str]:
        """The likeliest word comes first."""
        by_probability = sorted(self.unigrams, key=lambda unigram: -unigram[1])
        return list(dict.fromkeys(words[0].decode(errors="replace") for words, _, _ in by_probability))

    def _read_unigrams(self) -> list[Ngram]:
        unigrams = []
        broken_lines = []
        for ngram in self._ngrams:
            words = ngram[0]
            if len(words) > 1:
                self._first_longer.append(ngram)
                break
            unigrams.append(ngram)
            try:
                words[0].decode()
            except UnicodeDecodeError:
                broken_lines.append(self._line_number)
        if len(broken_lines) > max(1, _MOST_BROKEN_SHARE * len(unigrams)):
            raise not_utf8(self.path, broken_lines[0])
        return unigrams

    def _lines_after_header(self) -> Iterator[tuple[int, bytes]]:
        """Skip any preamble. The CMU toolkits' has a sample header, so ours is the last before a real unigram."""
        lines = numbered_lines(self.path)
        previous = b""
        for number, raw in islice(lines, _MOST_PREAMBLE_LINES):
            line = raw.removeprefix(b"\xef\xbb\xbf").strip()
            if number == 1 and line.startswith((b"iARPA", b"qARPA", b"blmt", b"Qblmt")):
                raise UserError(
                    f"{self.path} is in a format of IRSTLM's own. Make an ARPA file of it with compile-lm --text=yes."
                )
            if line.lower() == b"\\data\\":
                self.declared_counts = {}
            elif count := _COUNT.fullmatch(line):
                self.declared_counts[int(count[1])] = int(count[2])
            elif previous.lower() == b"\\1-grams:" and _UNIGRAM.match(line):
                return chain([(number, raw)], lines)
            previous = line or previous
        raise UserError(
            f"{self.path} is not an ARPA language model: it has no \\data\\ section followed by unigrams. "
            "Export a binary model as ARPA with the toolkit that made it. For plain text, use --text."
        )

    def _read_ngrams(self, lines: Iterator[tuple[int, bytes]]) -> Iterator[Ngram]:
        order = 1
        count = 0
        has_ended = False
        for self._line_number, line in lines:
            fields = line.translate(_HIDE_FORM_FEEDS).split()
            try:
                probability = float(fields[0])
                backoff = float(fields.pop()) if len(fields) == order + 2 else 0.0
            except (ValueError, IndexError):
                self.counts[order] = count
                if line.strip().lower() == b"\\end\\":
                    has_ended = True
                    break
                if fields:
                    order = self._next_order(line, order)
                    count = 0
                continue
            if len(fields) != order + 1 or math.isnan(probability):
                raise self._bad_line(line, order)
            if not LOG_ZERO <= probability <= 0:  # IRSTLM's rounding can leave it a little above 0
                probability = min(max(probability, LOG_ZERO), 0.0)
            if not LOG_ZERO <= backoff < -LOG_ZERO:
                # A history that lists every word has nothing to share out. Toolkits then divide by zero.
                backoff = LOG_ZERO if backoff < 0 else 0.0
            count += 1
            yield fields[1:], probability, backoff
        self.counts[order] = count
        for _ in lines:  # a compressed file has its checksum at the end
            pass
        if not has_ended and self.counts != self.declared_counts:
            raise UserError(f"{self.path} is cut short: it ends at line {self._line_number}, without \\end\\.")

    def _next_order(self, line: bytes, order: int) -> int:
        section = _SECTION.fullmatch(line.strip())
        if not section:
            raise self._bad_line(line, order)
        place = f"{self.path}, line {self._line_number}"
        if int(section[1]) != order + 1:
            raise UserError(f"{place}: expected \\{order + 1}-grams: or \\end\\. Write the model again.")
        if order == MAX_ORDER:
            raise UserError(f"{place}: the limit is n-grams of {MAX_ORDER} words. Estimate a model of a lower order.")
        return order + 1

    def _bad_line(self, line: bytes, order: int) -> UserError:
        return UserError(
            f"{self.path}, line {self._line_number}: expected a log probability, {order} words and perhaps a back-off "
            f"weight, but found {line.strip()[:100].decode(errors='replace')!r}. Correct or remove the line."
        )


def is_arpa(path: Path) -> bool:
    """Whether the file is meant as a language model, and not as text."""
    with closing(numbered_lines(path)) as lines:
        return any(b"\\1-grams:" in line or b"\0" in line for _, line in islice(lines, _MOST_PREAMBLE_LINES))


def arpa_vocabulary(path: Path) -> set[str]:
    return {word for word in ArpaFile(path).vocabulary() if word.lower() not in RESERVED_WORDS}
