"""A step's folder of logs. Other tools give their logs the same names, so the rule for clearing holds here too."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from steps_py.files import from_json, to_json, write_atomically
from steps_py.jobs.clearing import Clearing, Contents, contents_of

_LEDGER = ".written"
# Stands for the digest of a log that a task may still be writing.
_UNFINISHED = ""


class LogFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._clearing = Clearing(path)
        self._written: Contents = {}
        try:
            self._written = from_json((path / _LEDGER).read_bytes(), Contents)
        except OSError:
            pass  # no log counts as ours
        except msgspec.DecodeError:
            self._clearing.clear([_LEDGER], written={})

    def start(self, names: Iterable[str]) -> None:
        """Make room for these logs."""
        listed = list(names)
        interrupted = [name for name in listed if self._written.get(name) == _UNFINISHED]
        self._clearing.clear(listed, self._written | contents_of(self.path, interrupted))
        self._written |= dict.fromkeys(listed, _UNFINISHED)
        self._save()

    def finish(self) -> None:
        unfinished = [name for name, written in self._written.items() if written == _UNFINISHED]
        if unfinished:
            self._written |= contents_of(self.path, unfinished)
            with suppress(OSError):  # a full disk has a message of its own already
                self._save()

    def _save(self) -> None:
        if self._written:
            write_atomically(self.path / _LEDGER, to_json(self._written))
