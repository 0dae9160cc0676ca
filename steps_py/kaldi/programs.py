"""Finding Kaldi's programs and running pipelines of them."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import IO

from steps_py.errors import TruncatedInput, UserError, describe_exit
from steps_py.jobs.task import LOG_VARIABLE, PREFIX_VARIABLE

Command = Sequence[object]  # words, numbers and paths


def own_prefix() -> Path:
    """Where `install-kaldi` puts Kaldi."""
    return Path(os.environ.get(PREFIX_VARIABLE) or Path(sys.prefix) / "kaldi").absolute()


def search_path() -> str:
    """PATH with the user's $KALDI_ROOT before it and our own installation after it."""
    folders: list[Path] = []
    if root := os.environ.get("KALDI_ROOT"):
        base = Path(root).absolute()
        folders = [*sorted(base.glob("src/*bin")), *base.glob("tools/openfst/bin"), *base.glob("bin")]
    places = [*folders, os.environ.get("PATH", os.defpath), own_prefix() / "bin"]
    return os.pathsep.join(str(place) for place in places)


@cache
def find(program: str) -> str:
    if found := shutil.which(program, path=search_path()):
        return found
    raise UserError(f"the program {program} was not found. Run `steps-py install-kaldi`, or set KALDI_ROOT.")


def flags(**options: object) -> list[str]:
    """`beam=10, use_log=True` as `--beam=10 --use-log=true`. None is left out."""
    return [
        f"--{name.replace('_', '-')}={str(value).lower() if isinstance(value, bool) else value}"
        for name, value in options.items()
        if value is not None
    ]


def reading(*commands: Command) -> str:
    """A file name that makes Kaldi read from a pipeline."""
    stages = []
    for command in commands:
        program, *arguments = _words(command)
        stages.append(shlex.join([find(program), *arguments]))
    return " | ".join(stages) + " |"


def _words(command: Command) -> list[str]:
    return [str(word) for word in command]


def gunzipped(*archives: Path) -> str:
    return reading(["gzip", "-dc", *archives])


GZIP: Command = ["gzip", "-1", "-n"]


class Pipeline:
    """Programs joined by pipes. Leaving the `with` block waits for them and fails if any of them did.

    In a task their messages go to its log. Elsewhere they are shown only if they explain a failure.
    With `may_find_nothing`, the status 1 with which Kaldi says that it had no result is no failure.
    """

    def __init__(
        self,
        *commands: Command,
        feed: bool = False,
        stdout: Path | int | None = None,
        cwd: Path | None = None,
        may_find_nothing: bool = False,
    ) -> None:
        self.commands = [_words(command) for command in commands]
        self.processes: list[subprocess.Popen[bytes]] = []
        self._harmless_codes = (0, 1) if may_find_nothing else (0,)
        programs = [find(command[0]) for command in self.commands]
        self._messages: IO[bytes] | None = None
        if LOG_VARIABLE in os.environ:
            print("#", " | ".join(shlex.join(command) for command in self.commands), file=sys.stderr, flush=True)
        else:
            self._messages = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115 - closed by finish
        self.forget_messages()
        with contextlib.ExitStack() as stack:
            last_output = stack.enter_context(stdout.open("wb")) if isinstance(stdout, Path) else stdout
            source: IO[bytes] | int | None = subprocess.PIPE if feed else subprocess.DEVNULL
            for program, command in zip(programs, self.commands, strict=True):
                is_last = command is self.commands[-1]
                process = subprocess.Popen(
                    command,
                    executable=program,
                    stdin=source,
                    stdout=last_output if is_last else subprocess.PIPE,
                    stderr=self._messages,
                    cwd=cwd,
                    close_fds=False,
                )
                self.processes.append(process)
                if not is_last and process.stdout:
                    source = stack.enter_context(process.stdout)

    @property
    def stdin(self) -> IO[bytes]:
        assert self.processes[0].stdin
        return self.processes[0].stdin

    @property
    def stdout(self) -> IO[bytes]:
        assert self.processes[-1].stdout
        return self.processes[-1].stdout

    def __enter__(self) -> "Pipeline":
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        # A broken pipe or a short read is the effect of a program's failure, which then says more.
        if kind is None or issubclass(kind, BrokenPipeError | TruncatedInput):
            self.finish()
            return
        for process in self.processes:
            process.kill()
        with contextlib.suppress(UserError):
            self.finish()

    def forget_messages(self) -> None:
        """What the programs have said so far has no bearing on a later failure."""
        if self._messages:
            self._messages.truncate(0)
        else:
            self._log_start = os.fstat(2).st_size

    def finish(self) -> None:
        for stream in filter(None, (self.processes[0].stdin, self.processes[-1].stdout)):
            with contextlib.suppress(BrokenPipeError):
                stream.close()
        codes = [process.wait() for process in self.processes]
        failed = []
        for command, code in zip(self.commands, codes, strict=True):
            if code not in self._harmless_codes:
                failed.append((command[0], code))
        with self._messages or contextlib.nullcontext():
            if failed:
                # A program that dies of a broken pipe is the victim of a later one.
                causes = [(program, code) for program, code in failed if code != -signal.SIGPIPE]
                program, code = (causes or failed)[0]
                raise UserError("\n  ".join([f"{program} {describe_exit(code)}", *telling_lines(self._said())]))

    def _said(self) -> str:
        if not self._messages:
            return task_log_text(self._log_start)
        self._messages.seek(0)
        return self._messages.read().decode(errors="replace")


def task_log_text(start: int = 0) -> str:
    """What has been written to the running task's log from this offset on."""
    if not (log := os.environ.get(LOG_VARIABLE)):
        return ""
    with Path(log).open("rb") as stream:
        stream.seek(start)
        return stream.read().decode(errors="replace")


def telling_lines(messages: str) -> list[str]:
    lines = [line[:400] for line in messages.splitlines() if line.strip()]
    errors = [line for line in lines if line.startswith(("ERROR", "FATAL", "ASSERTION"))]
    warnings = [line for line in lines if line.startswith("WARNING")]
    return [*warnings[:2], *errors[:2]] or lines[-3:]


def run(
    *commands: Command, stdout: Path | None = None, feed: str | bytes | None = None, cwd: Path | None = None
) -> None:
    with Pipeline(*commands, feed=feed is not None, stdout=stdout, cwd=cwd) as pipeline:
        if feed is not None:
            pipeline.stdin.write(feed.encode() if isinstance(feed, str) else feed)


def output_of(*commands: Command) -> bytes:
    with Pipeline(*commands, stdout=subprocess.PIPE) as pipeline:
        return pipeline.stdout.read()


def query(*command: str | Path, feed: str = "") -> str:
    """Ask one quick program a question from a step's driver, outside any task."""
    reply = subprocess.run(
        [find(str(command[0])), *command[1:]], input=feed, capture_output=True, text=True, errors="replace"
    )
    if reply.returncode:
        problem = f"`{shlex.join(map(str, command))}` {describe_exit(reply.returncode)}"
        raise UserError("\n  ".join([problem, *telling_lines(reply.stderr)]))
    return reply.stdout
