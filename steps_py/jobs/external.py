"""Tasks through the user's own run.pl, queue.pl or slurm.pl."""

import contextlib
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from steps_py.files import digest, write_atomically
from steps_py.jobs.array import Ending, Resources
from steps_py.jobs.script import job_script
from steps_py.jobs.task import Task

# These launchers replace their identifier anywhere in the command, so it must be one that no path holds.
INDEX = "STEPSPYINDEX"


@dataclass(frozen=True)
class ExternalLauncher:
    command: list[str]
    resources: Resources

    def submit(self, tasks: Sequence[Task], spool: Path) -> "_ExternalArray":
        return _ExternalArray(self, tasks, spool)

    def close(self) -> None:
        """Nothing lasts between arrays."""


def _shell_safe_folder(spool: Path) -> Path:
    """These launchers paste paths into a shell unquoted."""
    folder = Path(os.path.relpath(spool / "launcher"))
    if not re.fullmatch(r"[\w.][\w.+/-]*", str(folder), re.ASCII):
        folder = Path(".launcher") / digest(spool)
    (folder / "q" / "sync").mkdir(parents=True, exist_ok=True)  # queue.pl sleeps for 5 s if it has to make this
    return folder


class _ExternalArray:
    def __init__(self, launcher: ExternalLauncher, tasks: Sequence[Task], spool: Path) -> None:
        self.size = len(tasks)
        self.program = launcher.command[0]
        # The script gets its task's number as its first argument.
        self.script = job_script(tasks, spool, "1", launcher.resources)
        folder = _shell_safe_folder(spool)
        self.script_file = write_atomically(folder / f"{self.script.batch.stem}.sh", self.script.text)
        log = folder / "log" / f"{self.script.batch.stem}.{INDEX}.log"
        self.output = tempfile.TemporaryFile()  # noqa: SIM115 - closed in close()
        self.process = subprocess.Popen(
            [*launcher.command, f"{INDEX}=1:{self.size}", str(log), "bash", str(self.script_file), INDEX],
            stdin=subprocess.DEVNULL,
            stdout=self.output,
            stderr=self.output,
            start_new_session=True,
        )

    def wait(self, seconds: float) -> Mapping[int, Ending]:
        if self.process.returncode is not None:
            time.sleep(seconds)  # we are waiting for late files
        try:
            code = self.process.wait(seconds)
        except subprocess.TimeoutExpired:
            return {}
        self.output.seek(0)
        fault = f"{self.program} exited with {code}: {self.output.read().decode(errors='replace').strip()}"
        return {
            position: Ending(self.script.explain(position, fault) if code else None) for position in range(self.size)
        }

    def close(self, cancel: bool) -> None:
        if not cancel:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(10)
        # On SIGTERM queue.pl and slurm.pl delete their job, and run.pl's children are in the same group.
        for number in (signal.SIGTERM, signal.SIGKILL):
            if self.process.poll() is None:
                with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(self.process.pid, number)
                    self.process.wait(10)
        self.output.close()
