"""The life of a step: lock, compare with the record, work in a hidden folder, publish.

A step's driver must be deterministic. After an interruption it simply runs again, and each task that had succeeded
returns its stored result at once.
"""

import fcntl
import os
import pkgutil
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar, get_type_hints

from steps_py.console import progress, say, warn
from steps_py.errors import UserError, some
from steps_py.files import digest, from_json, new_backup_folder, remove, to_json, write_json
from steps_py.jobs import record as records
from steps_py.jobs.array import Launcher, run_tasks
from steps_py.jobs.launcher import Jobs, make_launcher
from steps_py.jobs.log_counter import LogCounter
from steps_py.jobs.record import MAIN, Record
from steps_py.jobs.task import PROGRESS_MARK, Call, Task

R = TypeVar("R")


@dataclass(frozen=True)
class Done(Generic[R]):
    folder: Path
    value: R


@dataclass(frozen=True)
class Output:
    """Where a step writes, and what it must know to do so safely."""

    directory: Path
    marker: str  # the file that makes the output look finished; it is published last
    stale: Sequence[str] = ()  # patterns of files that would mislead if another tool left them there
    slot: str = MAIN
    sources: Sequence[Path | str] = ()  # inputs that replacing the output must not destroy


class Step:
    """A running step. Whatever it puts in `staging` is published when it ends."""

    def __init__(
        self, out: Path, work: Path, fingerprint: str, launcher: Launcher, show: Callable[[str, int, int], None]
    ) -> None:
        self.out, self.work, self.fingerprint = out, work, fingerprint
        self.staging = work / "staging"
        self.logs = out / "log"
        self._launcher, self._show = launcher, show
        remove(self.staging)
        self.staging.mkdir(parents=True)
        (work / "tasks").mkdir(exist_ok=True)

    def run(self, name: str, calls: Sequence[Call[R]], utterances: int = 0, mark: str = PROGRESS_MARK) -> list[Done[R]]:
        """Run an array of tasks. Given `utterances`, progress counts the `mark`s in their logs."""
        tasks = []
        for number, task_call in enumerate(calls, 1):
            task_name = f"{name}.{number}" if len(calls) > 1 else name
            folder = self.work / "tasks" / f"{task_name}-{digest(task_call)[:8]}"
            tasks.append(Task(task_name, task_call, folder, self.logs / f"{task_name}.log", Path.cwd()))
            if not tasks[-1].succeeded():
                tasks[-1].log.unlink(missing_ok=True)
        counter = LogCounter([task.log for task in tasks], mark)

        def show(tasks_over: int) -> None:
            done = min(counter.count(), utterances) if utterances else tasks_over
            self._show(name, done, utterances or len(tasks))

        run_tasks(self._launcher, tasks, self.work, show)
        return [Done(task.folder, _stored_value(task)) for task in tasks]

    def run_one(self, name: str, task_call: Call[R]) -> Done[R]:
        return self.run(name, [task_call])[0]

    def keep(self, source: Path, name: str | None = None) -> None:
        """Publish a file that a task made. It also stays in place, for the case that we are interrupted."""
        target = self.staging / (name or source.name)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            target.hardlink_to(source)
        except OSError:
            shutil.copyfile(source, target)

    def keep_all(self, folder: Path) -> None:
        for path in folder.rglob("*"):
            if path.is_file():
                self.keep(path, str(path.relative_to(folder)))

    def copy(self, source_dir: Path, names: Iterable[str]) -> None:
        """Publish copies of those of the named input files that exist."""
        for name in names:
            if (source_dir / name).is_file():
                (self.staging / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source_dir / name, self.staging / name)


def _stored_value(task: Task) -> Any:
    status = task.status()
    assert status is not None
    if task.call.by_name:
        return status.value
    return from_json(to_json(status.value), get_type_hints(pkgutil.resolve_name(task.call.function))["return"])


@contextmanager
def open_step(
    name: str,
    output: Output,
    options: Any,
    inputs: Mapping[str, str],
    jobs: Jobs | None = None,
    check: Callable[[], None] | None = None,
) -> Iterator[Step | None]:
    """Yield the step to work in, or None if it is finished with these options and input digests.

    `check` is for slow checks of the input. It runs only if there is work to do, and before the old output goes.
    """
    out, jobs = output.directory.absolute(), jobs or Jobs()
    title = f"{name} {output.directory}"
    record = Record(name, from_json(to_json(options), dict), dict(inputs), command=["steps-py", *sys.argv[1:]])
    with ExitStack() as stack:
        launcher = make_launcher(jobs.cmd)
        stack.callback(launcher.close)
        stack.enter_context(locked(out))
        old = records.read_record(out, output.slot)
        work_root = out / records.FOLDER / f"{output.slot}.work"
        unchanged = old and old.finished and old.fingerprint == record.fingerprint
        if old and unchanged and all((out / file).exists() for file in old.files):
            shutil.rmtree(work_root, ignore_errors=True)
            say(f"{title}: up to date")
            yield None
            return

        started = time.monotonic()
        if check:
            check()
        _clear(out, output, name)
        work = work_root / digest([record.fingerprint, jobs.nj, out])
        for abandoned in set(work_root.glob("*")) - {work}:
            shutil.rmtree(abandoned, ignore_errors=True)
        with progress(title) as show:
            step = Step(out, work, record.fingerprint, launcher, show)
            yield step
        record = replace(record, stage=os.environ.get(records.STAGE_VARIABLE, ""))
        _publish(step, output, replace(record, seconds=round(time.monotonic() - started, 2)))
        shutil.rmtree(work_root, ignore_errors=True)
        say(f"{title}: done in {time.monotonic() - started:.1f} s")


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    (directory / records.FOLDER).mkdir(parents=True, exist_ok=True)
    with (directory / records.FOLDER / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another run that is writing {directory}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _clear(out: Path, output: Output, step: str) -> None:
    """Remove the step's old output, and what was added to it. What others made is only set aside."""
    old = {slot: record for slot, record in records.read_records(out).items() if output.slot in (slot, MAIN)}
    recorded = {name for record in old.values() for name in record.files}
    ours = recorded if output.slot not in old or old[output.slot].step == step else set()
    misleading = {path.name for pattern in (output.marker, *output.stale) for path in out.glob(pattern)}
    foreign = sorted(name for name in os.listdir(out) if name in (misleading | recorded) - ours)  # noqa: PTH208
    _protect(output.sources, out, {*ours, *foreign})
    _set_aside(out, sorted(foreign, key=lambda name: name != output.marker))
    for slot in sorted(old, key=lambda slot: slot == MAIN):
        records.withdraw(out, slot, old[slot])


def _protect(sources: Iterable[Path | str], out: Path, doomed: set[str]) -> None:
    real_out = out.resolve()
    for source in sources if doomed else ():
        with suppress(ValueError):  # it lies elsewhere
            parts = Path(source).resolve().relative_to(real_out).parts
            if not parts or parts[0] in doomed:
                raise UserError(f"writing {out} would destroy the input {source}. Choose another output directory.")


def _set_aside(out: Path, names: list[str]) -> None:
    if names:
        backup = new_backup_folder(out)
        for name in names:
            (out / name).rename(backup / name)
        warn(f"{some(names)} in {out} came from elsewhere; moved to {backup}")


def _publish(step: Step, output: Output, record: Record) -> None:
    names = sorted((path.name for path in step.staging.iterdir()), key=lambda name: (name == output.marker, name))
    in_the_way = [name for name in names if os.path.lexists(step.out / name)]
    if in_the_way:
        _protect(output.sources, step.out, set(in_the_way))
        _set_aside(step.out, in_the_way)
    path = records.record_file(step.out, output.slot)
    write_json(path, replace(record, files=names))
    for name in names:
        (step.staging / name).rename(step.out / name)
    write_json(path, replace(record, files=names, finished=True))
