"""A seeded mutation fuzzer. A reader must return or raise UserError, soon and in little memory, whatever it reads.

A module named `targets_*.py` in this folder lists its readers as `GROUPS = {"group": [Target(...), ...]}`.
"""

import contextlib
import errno
import importlib
import io
import random
import re
import resource
import signal
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from steps_py.errors import UserError

MOST_SECONDS = 5  # of processor time, for one input
MOST_BYTES = 1 << 30  # beyond what the process has already

# What breaks readers of text: line ends, kinds of space, quotes, odd numbers, and bytes that are not UTF-8.
TEXT_PIECES = [
    *(piece.encode() for piece in " \t\n\r\v\f\0\x1c\x85\u00a0\u2028\u3000\ufeff\"'\\#=,;:|/[]{}<>()$*-.²٣İß😀"),
    *(b"\r\n", b"\n\n", b"--", b"..", b"\xff", b"\xc3", b"\xed\xa0\x80", b"null", b"true", b"[]", b"{}", b'""'),
]
NUMBERS = [
    b"0",
    b"-1",
    b"1",
    b"0.5",
    b"1,5",
    b"1e-320",
    b"1e308",
    b"1e999",
    b"nan",
    b"-inf",
    b"4294967296",
    b"9" * 5000,
]
# As the four bytes of a count or a float.
BINARY_WORDS = [number.to_bytes(4, "little") for number in (0, 1, 2, 255, 1 << 16, 1 << 28, 0x7FC00000, 0x7F800000)]
BINARY_WORDS += [b"\xff\xff\xff\x7f", b"\0\0\0\x80", b"\xff\xff\xff\xff"]


@dataclass(frozen=True)
class Target:
    name: str
    files: dict[str, bytes]  # a valid input, by file name
    read: Callable[[Path], object]  # gets a folder with those files, one of them changed


class FuzzFailure(Exception):
    """The input that caused it is still in the target's folder."""


class TooSlow(BaseException):
    """Not an Exception, so that no reader catches it."""


def find_groups():
    groups = {}
    for file in sorted(Path(__file__).parent.glob("targets_*.py")):
        for name, targets in importlib.import_module(f"fuzzing.{file.stem}").GROUPS.items():
            groups.setdefault(name, []).extend(targets)
    return groups


def fuzz(targets, folder, seed, goes_on):
    """Give the targets changed inputs in turn while `goes_on(tried)` holds. Return how many were tried."""
    rng = random.Random(seed)
    tried = 0
    with contextlib.redirect_stderr(io.StringIO()) as messages:
        for target in targets:
            for name, content in target.files.items():
                file = folder / target.name / name
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
            target.read(folder / target.name)  # a sample that is refused as it stands would test little
        with _memory_bound():
            while goes_on(tried):
                target = targets[tried % len(targets)]
                _try_one(target, folder / target.name, rng)
                tried += 1
                messages.seek(0)
                messages.truncate()
    return tried


def _try_one(target, folder, rng):
    name = rng.choice(list(target.files))
    content = target.files[name]
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        content = rng.choice(MUTATIONS)(content, rng)
    (folder / name).write_bytes(content)
    try:
        with _time_bound():
            target.read(folder)
    except (Exception, TooSlow) as error:
        if not _is_refusal(error):
            raise FuzzFailure(f"{target.name} failed on {folder / name}: {content[:1000]!r}") from error
    (folder / name).write_bytes(target.files[name])


def _is_refusal(error):
    # The system's own refusal of a path that a file names is shown as plainly as ours.
    return isinstance(error, UserError) or (isinstance(error, OSError) and error.errno == errno.ENAMETOOLONG)


@contextlib.contextmanager
def _time_bound():
    def give_up(number, frame):
        raise TooSlow

    previous = signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


@contextlib.contextmanager
def _memory_bound():
    previous = resource.getrlimit(resource.RLIMIT_AS)
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + MOST_BYTES, previous[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, previous)


def _overwrite(content, rng, length, replacement):
    start = rng.randint(0, len(content))
    return content[:start] + replacement + content[start + length :]


def _replace_match(content, rng, pattern, replacement):
    matches = list(re.finditer(pattern, content))
    if not matches:
        return content
    match = rng.choice(matches)
    return content[: match.start()] + replacement + content[match.end() :]


def change_byte(content, rng):
    return _overwrite(content, rng, 1, rng.randbytes(1))


def change_binary_word(content, rng):
    return _overwrite(content, rng, 4, rng.choice(BINARY_WORDS))


def change_number(content, rng):
    return _replace_match(content, rng, rb"-?\d[\d.]*", rng.choice(NUMBERS))


def change_word(content, rng):
    """To nothing, to another word of the file, or to something odd."""
    other_word = rng.choice(content.split() or [b""])
    replacement = rng.choice([b"", other_word, rng.choice(TEXT_PIECES), rng.choice(NUMBERS)])
    return _replace_match(content, rng, rb"\S+", replacement)


def insert_piece(content, rng):
    return _overwrite(content, rng, 0, rng.choice(TEXT_PIECES))


def insert_long_run(content, rng):
    """Shows up patterns that backtrack, and parsers that recurse."""
    start = rng.randint(0, len(content))
    piece = rng.choice([content[start : start + rng.randint(1, 4)], rng.choice(TEXT_PIECES)])
    return content[:start] + piece * rng.choice([10, 100, 3000]) + content[start:]


def delete_span(content, rng):
    return _overwrite(content, rng, rng.randint(1, 12), b"")


def cut_short(content, rng):
    return content[: rng.randint(0, len(content))]


def delete_line(content, rng):
    return _replace_match(content, rng, rb".*\n", b"")


def copy_line(content, rng):
    lines = content.split(b"\n")
    lines.insert(rng.randint(0, len(lines)), rng.choice(lines))
    return b"\n".join(lines)


MUTATIONS = [
    change_byte,
    change_binary_word,
    change_number,
    change_word,
    insert_piece,
    insert_long_run,
    delete_span,
    cut_short,
    delete_line,
    copy_line,
]
