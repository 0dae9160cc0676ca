"""Kaldi's programs kept running, so that a model or a graph is loaded once and answers many requests."""

import os
import secrets
import subprocess
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from steps_py.errors import UserError
from steps_py.kaldi.programs import Command, Pipeline

# The arguments with which a kept program reads and writes. It must pass on each entry as soon as it has it.
READ = "ark:-"
WRITE = "ark,f:-"
# For a program's second input, which it reads by key. It shares the pipe, and each entry is forgotten after its use.
LOOK_UP = "ark,o:-"
# Part of a request: a key as text, or bytes that are passed on as they are.
Piece = str | bytes
PROBE_KEY = ""  # no utterance can have it
# An archive in memory: for each key, the bytes that follow it.
Entries = dict[str, bytes]


class KeptPipeline:
    """Programs that turn each entry of an archive into at most one entry. Threads that overlap get a copy each."""

    def __init__(self, *commands: Command) -> None:
        self._commands = commands
        self._idle: list[_Running] = []
        self._lock = threading.Lock()

    def run(self, entries: Iterable[tuple[str, Iterable[bytes]]], probe: bytes) -> Entries:
        """`probe` is a small entry that is sure to give output. It goes last, and shows when all else is through."""
        return self.run_interleaved(_pieces_of(entries), [PROBE_KEY, probe])

    def run_interleaved(self, request: Iterable[Piece], probe: Iterable[Piece]) -> Entries:
        """For programs with two inputs, whose entries must come in the very order in which they are read.

        The output of `probe` must have PROBE_KEY.
        """
        running = self._take_idle() or _Running(self._commands)
        try:
            results = running.exchange(request, probe)
        except BaseException as error:
            running.abandon(error)
            raise
        with self._lock:
            self._idle.append(running)
        return results

    def close(self) -> None:
        while running := self._take_idle():
            running.stop()

    def _take_idle(self) -> "_Running | None":
        with self._lock:
            while self._idle:
                running = self._idle.pop()
                if running.owner_pid != os.getpid():
                    continue  # after a fork they are the parent's
                if running.is_alive():
                    return running
                running.stop()  # they have died, as by a Ctrl-C that was meant for Python
        return None


def _pieces_of(entries: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[Piece]:
    for key, chunks in entries:
        yield key
        yield from chunks


class _Running:
    """One running copy of the programs.

    Keys get a random mark before them. It shows where entries begin, so no format needs to be understood.
    """

    def __init__(self, commands: Iterable[Command]) -> None:
        self._pipeline = Pipeline(*commands, feed=True, stdout=subprocess.PIPE)
        self.owner_pid = os.getpid()
        self._mark = secrets.token_hex(12).encode()
        self._probe_key = self._mark + b"." + self._mark + b" "
        self._output = bytearray()
        self._has_ended = False
        self._arrived = threading.Condition()
        # Output must be taken while input is written, or both pipes would fill.
        self._reader = threading.Thread(target=self._collect, daemon=True)
        self._reader.start()

    def _collect(self) -> None:
        while chunk := os.read(self._pipeline.stdout.fileno(), 1 << 16):
            with self._arrived:
                self._output += chunk
                self._arrived.notify()
        with self._arrived:
            self._has_ended = True
            self._arrived.notify()

    def is_alive(self) -> bool:
        return all(process.poll() is None for process in self._pipeline.processes)

    def exchange(self, request: Iterable[Piece], probe: Iterable[Piece]) -> Entries:
        self._pipeline.forget_messages()
        stream = self._pipeline.stdin
        for piece in chain(request, probe):
            stream.write(self._marked(piece) if isinstance(piece, str) else piece)
        stream.flush()

        results = {}
        # What comes before the first mark is the rest of the last request's probe.
        for entry in self._output_up_to_probe().split(self._mark)[1:]:
            own_key, _, content = entry.partition(b" ")
            results[own_key.decode()] = content
        return results

    def _marked(self, key: str) -> bytes:
        return self._probe_key if key == PROBE_KEY else self._mark + key.encode() + b" "

    def _output_up_to_probe(self) -> bytes:
        with self._arrived:
            searched = 0
            while (position := self._output.find(self._probe_key, searched)) < 0:
                if self._has_ended:
                    raise BrokenPipeError
                searched = max(0, len(self._output) - len(self._probe_key))
                self._arrived.wait()
            output = bytes(self._output[:position])
            del self._output[: position + len(self._probe_key)]
        return output

    def abandon(self, error: BaseException) -> None:
        """If a program has died, this raises the error that says why."""
        if not isinstance(error, BrokenPipeError):
            self.stop()
            return
        with suppress(BrokenPipeError):
            self._pipeline.stdin.close()
        self._reader.join()
        self._pipeline.finish()
        raise UserError(f"{self._pipeline.commands[-1][0]} ended before its work was done.")

    def stop(self) -> None:
        for process in self._pipeline.processes:
            process.kill()
        self._reader.join()
        with suppress(UserError):
            self._pipeline.finish()
