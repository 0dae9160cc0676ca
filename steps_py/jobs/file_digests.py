"""The SHA-256 of files, each read only once for as long as nobody touches it.

The digests are remembered in the user's cache folder, under the file's inode, size and times. The time of the last
change of the inode is among those, and no program can set it back. The cache only saves time: it may be deleted.
"""

import hashlib
import os
import sqlite3
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

_LARGEST_CACHE_BYTES = 1 << 30
_STAMPS_IN_A_QUERY = 500
_BYTES_FOR_THREADS = 16 << 20
_THREADS = 4
# A second change within one tick of the file system's clock would leave the times as they are.
_FINE_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000


def file_digests(paths: Sequence[Path | str]) -> list[str | None]:
    """The digest of each file, or None where there is no file that can be read."""
    now = time.time_ns()
    statuses = [_status(path) for path in paths]
    stamps = [_stamp(status) if status else "" for status in statuses]
    known = _look_up([stamp for stamp in stamps if stamp])

    unknown: dict[str, tuple[Path | str, os.stat_result]] = {}
    for path, status, stamp in zip(paths, statuses, stamps, strict=True):
        if status and stamp not in known:
            unknown[stamp] = (path, status)

    settled = {}
    for stamp, found in zip(unknown, _read_all(list(unknown.values())), strict=True):
        if found:
            known[stamp] = found
            if _has_settled(unknown[stamp][1], now):
                settled[stamp] = found
    _remember(settled)
    return [known.get(stamp) for stamp in stamps]


def _status(path: Path | str) -> os.stat_result | None:
    try:
        status = os.stat(path)  # noqa: PTH116 - several times as fast on many files
    except (OSError, ValueError):
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _has_settled(status: os.stat_result, now: int) -> bool:
    counts_whole_seconds = status.st_ctime_ns % 1_000_000_000 == 0
    return now - status.st_ctime_ns > (_COARSE_TICK_NS if counts_whole_seconds else _FINE_TICK_NS)


def _read_all(files: list[tuple[Path | str, os.stat_result]]) -> list[str | None]:
    paths = [path for path, _ in files]
    if sum(status.st_size for _, status in files) < _BYTES_FOR_THREADS:
        return [_read(path) for path in paths]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(_read, paths))


def _read(path: Path | str) -> str | None:
    hasher = hashlib.sha256()
    try:
        with open(path, "rb", buffering=0) as stream:  # noqa: PTH123 - as in _status
            while block := stream.read(1 << 18):
                hasher.update(block)
    except OSError:
        return None
    return hasher.hexdigest()


@contextmanager
def _cache() -> Iterator[sqlite3.Connection]:
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "steps-py/digests.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.stat().st_size > _LARGEST_CACHE_BYTES:
        path.unlink()
    with closing(sqlite3.connect(path, timeout=2)) as cache, cache:
        cache.execute("PRAGMA synchronous = OFF")
        cache.execute("CREATE TABLE IF NOT EXISTS digests (stamp TEXT PRIMARY KEY, digest TEXT) WITHOUT ROWID")
        yield cache


def _look_up(stamps: list[str]) -> dict[str, str]:
    known: dict[str, str] = {}
    if stamps:
        with suppress(sqlite3.Error, OSError, RuntimeError), _cache() as cache:  # as with a read-only home folder
            for first in range(0, len(stamps), _STAMPS_IN_A_QUERY):
                part = stamps[first : first + _STAMPS_IN_A_QUERY]
                marks = ",".join("?" * len(part))
                known.update(cache.execute(f"SELECT stamp, digest FROM digests WHERE stamp IN ({marks})", part))
    return known


def _remember(digests: dict[str, str]) -> None:
    if digests:
        with suppress(sqlite3.Error, OSError, RuntimeError), _cache() as cache:
            cache.executemany("INSERT OR REPLACE INTO digests VALUES (?, ?)", digests.items())
