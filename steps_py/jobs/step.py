"""The life of a step: lock, compare with the record, work in a hidden folder, publish.

A step's driver must be deterministic. After an interruption it simply runs again, and each task that had succeeded
returns its stored result at once.
"""

import fcntl
import os
import pkgutil
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import MISSING, dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar, get_type_hints

from steps_py.console import progress, quiet, say
from steps_py.errors import UserError, some
from steps_py.files import converted, digest, remove, write_atomically
from steps_py.jobs import record as records
from steps_py.jobs.array import Launcher, run_tasks
from steps_py.jobs.launcher import Jobs, make_launcher
from steps_py.jobs.log_counter import LogCounter
from steps_py.jobs.logs import LogFolder
from steps_py.jobs.output import StepOutput
from steps_py.jobs.record import MAIN, Origin, Record
from steps_py.jobs.task import PROGRESS_MARK, Call, Task

R = TypeVar("R")


@dataclass(frozen=True)
class Done(Generic[R]):
    folder: Path
    value: R


class Step:
    """A running step. Whatever it puts in `staging` is published when it ends."""

    def __init__(
        self, out: Path, work: Path, fingerprint: str, launcher: Launcher, show: Callable[[str, int, int], None]
    ) -> None:
        self.out = out
        self.work = work
        self.fingerprint = fingerprint
        self.staging = work / "staging"
        self.logs = LogFolder(out / "log")
        self._launcher = launcher
        self._show = show
        remove(self.staging)
        self.staging.mkdir(parents=True)
        (work / "tasks").mkdir(exist_ok=True)

    def run(self, name: str, calls: Sequence[Call[R]], utterances: int = 0, mark: str = PROGRESS_MARK) -> list[Done[R]]:
        """Run an array of tasks. Given `utterances`, progress counts the `mark`s in their logs."""
        tasks = []
        for number, task_call in enumerate(calls, 1):
            task_name = f"{name}.{number}" if len(calls) > 1 else name
            folder = self.work / "tasks" / f"{task_name}-{digest(task_call)[:8]}"
            tasks.append(Task(task_name, task_call, folder, self.logs.path / f"{task_name}.log", Path.cwd()))
        self.logs.start(task.log.name for task in tasks if not task.succeeded())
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
                self.copy_file(source_dir / name, name)

    def copy_file(self, source: Path, name: str) -> None:
        (self.staging / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, self.staging / name)


def _stored_value(task: Task) -> Any:
    status = task.status()
    assert status is not None
    if task.call.by_name:
        return status.value
    return converted(status.value, get_type_hints(pkgutil.resolve_name(task.call.function))["return"])


@contextmanager
def open_step(
    name: str,
    output: StepOutput,
    options: Any,
    inputs: Mapping[str, str],
    jobs: Jobs | None = None,
    check: Callable[[], None] | None = None,
    origins: Sequence[Origin] = (),
) -> Iterator[Step | None]:
    """Yield the step to work in, or None if it is finished with these options and input digests.

    `check` is for slow checks of the input. It runs only if there is work to do, and before the old output goes.
    """
    out = output.directory.absolute()
    jobs = jobs or Jobs()
    title = f"{name} {output.directory}"
    record = Record(name, converted(options, dict), dict(inputs), list(origins))
    with ExitStack() as stack:
        launcher = make_launcher(jobs.cmd)
        stack.callback(launcher.close)
        stack.enter_context(locked(out))
        work_root = out / records.FOLDER / f"{output.slot}.work"
        if _is_up_to_date(title, output, record, _defaults_of(options)):
            shutil.rmtree(work_root, ignore_errors=True)
            yield None
            return

        started = time.monotonic()
        if check:
            check()
        output.withdraw(name)
        work = work_root / digest([record.fingerprint, jobs.nj, out])
        for abandoned in set(work_root.glob("*")) - {work}:
            shutil.rmtree(abandoned, ignore_errors=True)
        with progress(title) as show:
            step = Step(out, work, record.fingerprint, launcher, show)
            try:
                yield step
            finally:
                step.logs.finish()
        record = replace(
            record,
            command=["steps-py", *(_printable(word) for word in sys.argv[1:])],
            working_directory=_printable(records.relative_path(Path.cwd(), out)),
            stage=os.environ.get(records.STAGE_VARIABLE, ""),
            seconds=round(time.monotonic() - started, 2),
        )
        output.publish(step.staging, record)
        shutil.rmtree(work_root, ignore_errors=True)
        say(f"{title}: done in {time.monotonic() - started:.1f} s")


def _is_up_to_date(title: str, output: StepOutput, wanted: Record, defaults: Mapping[str, Any]) -> bool:
    old = records.read_record(output.directory, output.slot)
    if not (old and old.finished and old.has_same_request(wanted, defaults)):
        return False
    damaged, corrected = output.changes(old)
    if damaged:
        say(f"{title}: {some(dict.fromkeys(damaged), 3)} changed or went missing, so the step runs again")
        return False
    say(f"{title}: up to date" + (f", with your changes to {some(corrected)}" if corrected else ""))
    return True


def _defaults_of(options: Any) -> dict[str, Any]:
    if not is_dataclass(options):
        return {}
    return converted({one.name: one.default for one in fields(options) if one.default is not MISSING}, dict)


def _printable(word: str) -> str:
    """JSON cannot hold the bytes of a file name that is not UTF-8."""
    return os.fsencode(word).decode(errors="backslashreplace")


def run_without_output(name: str, calls: Sequence[Call[R]], jobs: Jobs, utterances: int = 0) -> list[R]:
    """The results of tasks that leave no files. Their logs go too, so errors do not point to them."""
    launcher = make_launcher(jobs.cmd)
    # Cluster jobs need a folder that their hosts can see.
    parent = None if jobs.cmd.split()[:1] == ["local"] else Path.cwd()
    with tempfile.TemporaryDirectory(prefix=f".{name}-", dir=parent) as scratch, progress(name) as show:
        try:
            step = Step(Path(scratch), Path(scratch), "", launcher, show)
            return [done.value for done in step.run(name, calls, utterances)]
        except UserError as error:
            lines = [line for line in str(error).split("\n") if scratch not in line or "log: " not in line]
            raise UserError("\n".join(lines)) from None
        finally:
            launcher.close()


def publish_files(
    name: str, directory: Path, files: Mapping[str, str | bytes | Path], slot: str = MAIN, correctable: bool = True
) -> None:
    """A step that only writes these files. A Path stands for a link to it.

    Steps that share a directory each need a `slot` of their own. `correctable` files keep the user's changes for as
    long as the same would be written again.
    """
    if not files:
        return
    inputs = {}
    for file, content in files.items():
        inputs[file] = digest(content if isinstance(content, bytes) else os.fsencode(content))
    output = StepOutput(directory, marker=list(files)[-1], slot=slot, correctable=["*"] if correctable else [])
    with quiet(), open_step(name, output, {}, inputs) as step:
        if not step:
            return
        for file, content in files.items():
            if isinstance(content, Path):
                (step.staging / file).parent.mkdir(parents=True, exist_ok=True)
                (step.staging / file).symlink_to(content)
            else:
                write_atomically(step.staging / file, content)


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    if directory.is_file():
        raise UserError(f"{directory} is a file. The last argument is the directory to write to.")
    (directory / records.FOLDER).mkdir(parents=True, exist_ok=True)
    with (directory / records.FOLDER / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            say(f"waiting for another run that is writing {directory}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
