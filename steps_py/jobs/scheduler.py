"""What Grid Engine and Slurm have in common: array jobs, and a queue that must be polled gently."""

import re
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from steps_py.jobs.array import Ending, Resources
from steps_py.jobs.interrupts import interrupts_deferred
from steps_py.jobs.script import job_script
from steps_py.jobs.task import Task

SECONDS_BETWEEN_POLLS = 5


@dataclass(frozen=True)
class SchedulerLauncher:
    array_type: "type[SchedulerArray]"
    command: list[str]
    resources: Resources
    max_jobs_run: int | None

    def submit(self, tasks: Sequence[Task], spool: Path) -> "SchedulerArray":
        return self.array_type(self, tasks, spool)

    def close(self) -> None:
        """Nothing lasts between arrays."""


class SchedulerArray(ABC):
    index_variable: ClassVar[str]

    def __init__(self, launcher: SchedulerLauncher, tasks: Sequence[Task], spool: Path) -> None:
        self.launcher = launcher
        self.size = len(tasks)
        self.name = "steps-" + re.sub(r"[^A-Za-z0-9_-]", "_", tasks[0].name.rpartition(".")[0] or tasks[0].name)
        self.script = job_script(tasks, spool, self.index_variable, launcher.resources)
        self.endings: dict[int, Ending] = {}
        self.job_id = ""
        self.last_poll = time.monotonic()

    @abstractmethod
    def submit(self) -> str:
        """Submit the script and return the job's id."""

    @abstractmethod
    def poll(self) -> None:
        """Ask the scheduler, and note the tasks that are over."""

    @abstractmethod
    def cancel(self) -> None:
        """Delete the job."""

    def listen(self, seconds: float) -> None:
        time.sleep(seconds)

    def wait(self, seconds: float) -> Mapping[int, Ending]:
        if not self.job_id:
            with interrupts_deferred():  # or Ctrl-C could leave a job whose id we never learned
                self.job_id = self.submit()
        self.listen(seconds)
        if time.monotonic() - self.last_poll >= SECONDS_BETWEEN_POLLS:
            self.poll()
            self.last_poll = time.monotonic()
        return self.endings

    def note_ending(self, position: int, fault: str | None) -> None:
        if position not in self.endings or (fault and not self.endings[position].fault):
            cause = fault and self.script.explain(position, f"{fault} (job {self.job_id}, task {position + 1})")
            self.endings[position] = Ending(cause)

    def close(self, cancel: bool) -> None:
        if cancel and self.job_id:
            with interrupts_deferred():
                self.cancel()


def ask(command: list[str]) -> subprocess.CompletedProcess[str]:
    """Run a scheduler's client. One that is absent or hangs counts as failed, since the next poll may work."""
    try:
        return subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=60, start_new_session=True
        )
    except (FileNotFoundError, subprocess.TimeoutExpired) as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))
