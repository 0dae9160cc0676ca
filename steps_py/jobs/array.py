"""What every launcher provides, and the loop that sees an array of tasks to its end."""

import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from steps_py.console import warn
from steps_py.errors import UserError, some
from steps_py.jobs.gpus import GPU_COUNT_VARIABLE
from steps_py.jobs.task import Status, Task
from steps_py.jobs.worker import SECONDS_FOR_LATE_FILES

# Slurm's default MaxArraySize allows no more.
LARGEST_ARRAY = 1000
# A failed task's own status says more than the scheduler does, so give it a moment to arrive.
SECONDS_FOR_LATE_ERRORS = 2


@dataclass(frozen=True)
class Ending:
    """A task is over, as far as the launcher knows. Only its status proves that it succeeded."""

    fault: str | None = None
    status_may_be_late: bool = True


class Array(Protocol):
    def wait(self, seconds: float) -> Mapping[int, Ending]:
        """Wait at most this long, and give the endings so far by task position."""

    def close(self, cancel: bool) -> None: ...


class Launcher(Protocol):
    def submit(self, tasks: Sequence[Task], spool: Path) -> Array:
        """Start the tasks. `spool` is a shared folder for the launcher's own files."""

    def close(self) -> None: ...


def thread_limits(threads: int) -> dict[str, str]:
    libraries = ("OMP", "OPENBLAS", "MKL", "NUMBA")
    return {f"{library}_NUM_THREADS": str(threads) for library in libraries}


@dataclass(frozen=True)
class Resources:
    """What each task may use."""

    threads: int = 1
    gpus: int = 0

    def environment(self) -> dict[str, str]:
        return thread_limits(self.threads) | {GPU_COUNT_VARIABLE: str(self.gpus)}


def run_tasks(launcher: Launcher, tasks: Sequence[Task], spool: Path, on_wait: Callable[[int], None]) -> None:
    """Run those of the tasks that have not succeeded yet. `on_wait` is told how many are over."""
    unfinished = [task for task in tasks if not task.succeeded()]
    failures: list[str] = []
    for start in range(0, len(unfinished), LARGEST_ARRAY):
        batch = unfinished[start : start + LARGEST_ARRAY]
        for task in batch:
            task.status_file.unlink(missing_ok=True)
            task.log.parent.mkdir(parents=True, exist_ok=True)
        not_submitted = len(unfinished) - start - len(batch)
        all_succeeded = False
        array = launcher.submit(batch, spool)
        try:
            for left in _watch(array, batch, failures):
                on_wait(len(tasks) - not_submitted - left)
            all_succeeded = not failures
        finally:
            array.close(cancel=not all_succeeded)
    if failures:
        message = some(failures, 4, "\n")
        if len(tasks) > 1:
            message = f"{len(failures)} of {len(tasks)} tasks failed.\n{message}"
        if shutil.disk_usage(spool).free < 1 << 20:  # a task may then have been unable to say so itself
            message += f"\nNo space left for {spool}. Free some, and run again."
        raise UserError(message)


def _watch(array: Array, tasks: Sequence[Task], failures: list[str]) -> Iterator[int]:
    """Yield the number of tasks left, until there are none."""
    pending = dict(enumerate(tasks))
    over_since: dict[int, float] = {}
    unreported: list[tuple[float, str]] = []  # failures, with the time at which they were seen
    pause = 0.05
    while pending:
        endings = array.wait(pause)
        pause = min(1.2 * pause, 1.0)
        # One listing is gentler than a look-up for each task, and NFS does not cache it as "no such file".
        present = set(os.listdir(tasks[0].folder.parent))  # noqa: PTH208
        now = time.monotonic()
        for position, task in list(pending.items()):
            status = task.status() if task.status_file.name in present else None
            if status is None and position not in endings:
                continue
            waited = now - over_since.setdefault(position, now)
            if status is not None and status.error is None and _files_arrived(task, status):
                del pending[position]
            elif cause := _cause_of_failure(status, endings.get(position), waited):
                del pending[position]
                failures.append(f"task {task.name}: {cause}\n  log: {task.log}")
                unreported.append((now, failures[-1]))
                if status is not None and status.error is None:
                    task.status_file.unlink()
        # If the others end within a second too, the final error is enough.
        while pending and unreported and now - unreported[0][0] > 1:
            _, failure = unreported.pop(0)
            warn(f"{failure}\n  The {len(pending)} other tasks go on, to spare a rerun. Ctrl-C cancels them.")
        yield len(pending)


def _cause_of_failure(status: Status | None, ending: Ending | None, waited: float) -> str | None:
    if status is not None and status.error is not None:
        return status.error
    if status is None and ending is not None:
        if not ending.status_may_be_late:
            return ending.fault or "ended without writing its status"
        if ending.fault is not None and waited >= SECONDS_FOR_LATE_ERRORS:
            return ending.fault
    if waited >= SECONDS_FOR_LATE_FILES:
        return f"its files are still missing {SECONDS_FOR_LATE_FILES} s after it ended. Do all hosts share this folder?"
    return None


def _files_arrived(task: Task, status: Status) -> bool:
    try:
        return all((task.folder / name).stat().st_size == size for name, size in status.files.items())
    except FileNotFoundError:
        return False
