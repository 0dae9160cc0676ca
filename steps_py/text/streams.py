"""Reading a text file of any size line by line, whether or not it is compressed."""

import subprocess
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from steps_py.errors import UserError, require

MAX_LINE_BYTES = 1_000_000
# The .Z and .z files of old corpora, which only gzip reads.
_COMPRESS_AND_PACK = (b"\x1f\x9d", b"\x1f\x1e")


def numbered_lines(path: Path) -> Generator[tuple[int, bytes], None, None]:
    with _uncompressed(require(path, "Check the path.")) as stream:
        for number, line in enumerate(iter(partial(stream.readline, MAX_LINE_BYTES), b""), 1):
            if len(line) == MAX_LINE_BYTES:
                raise UserError(
                    f"{path}, line {number}: longer than the limit of {MAX_LINE_BYTES:,} bytes. "
                    "Give a text file with line breaks."
                )
            yield number, line


def text_lines(path: Path) -> Iterator[str]:
    for number, line in numbered_lines(path):
        try:
            text = line.decode()
        except UnicodeDecodeError:
            raise not_utf8(path, number) from None
        yield from text.removeprefix("\ufeff").rstrip("\r\n").split("\r")


def not_utf8(path: Path, line_number: int) -> UserError:
    return UserError(f"{path}, line {line_number}: not UTF-8. Convert the file, for example with iconv -t UTF-8.")


@contextmanager
def _uncompressed(path: Path) -> Iterator[IO[bytes]]:
    import xopen

    # Given no name, xopen goes by the content. Browsers unpack files and leave them their .gz.
    with path.open("rb") as named, open(named.fileno(), "rb", closefd=False) as file:
        if file.peek(2)[:2] in _COMPRESS_AND_PACK:
            with subprocess.Popen(["gzip", "-dcq", path.absolute()], stdout=subprocess.PIPE) as gzip:
                assert gzip.stdout
                yield gzip.stdout
            if gzip.returncode:
                raise _damaged(path, "gzip cannot unpack it")
            return
        try:
            with xopen.xopen(file, "rb", threads=0) as stream:
                yield stream
        except UserError:
            raise
        except Exception as error:  # only reading happens in this block, and each format has errors of its own
            raise _damaged(path, error) from None


def _damaged(path: Path, reason: object) -> UserError:
    return UserError(f"{path} is a compressed file that is damaged or cut short ({reason}). Copy it again.")
