"""A task is plain data, so that it runs the same in a local worker and on a cluster.

Its function gets a fresh, empty folder as first argument and writes nowhere else. That makes every task safe to
repeat, and tells the submitter which files to wait for on a network file system.
"""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from steps_py.files import converted, from_json

P = ParamSpec("P")
R = TypeVar("R")

PROGRESS_MARK = "finished utterance"
LOG_VARIABLE = "STEPS_PY_TASK_LOG"
PREFIX_VARIABLE = "STEPS_PY_KALDI"  # where our own Kaldi is installed


@dataclass(frozen=True)
class Call(Generic[R]):
    function: str  # module:name
    arguments: dict[str, Any]  # as JSON
    by_name: bool = False  # then the submitter does not import the function, and takes its result as plain JSON


def call(function: Callable[Concatenate[Path, P], R], *args: P.args, **kwargs: P.kwargs) -> Call[R]:
    """Describe a call of a module-level function, whose annotations say how to rebuild its arguments."""
    _, *arguments = inspect.signature(function).bind(Path(), *args, **kwargs).arguments.items()
    return Call(f"{function.__module__}:{function.__name__}", converted(dict(arguments), dict))


def call_by_name(function: str, **arguments: Any) -> Call[Any]:
    """For a `module:name` that is slow to import, as all are that need torch. Only its task then does."""
    return Call(function, converted(arguments, dict), by_name=True)


@dataclass(frozen=True)
class Status:
    error: str | None = None
    value: Any = None
    files: dict[str, int] = field(default_factory=dict)  # sizes by name, within the task's folder


@dataclass(frozen=True)
class Task:
    name: str
    call: Call[Any]
    folder: Path
    log: Path
    cwd: Path

    @property
    def status_file(self) -> Path:
        return self.folder.with_name(f"{self.folder.name}.status")

    def status(self) -> Status | None:
        try:
            return from_json(self.status_file.read_bytes(), Status)
        except FileNotFoundError:
            return None

    def succeeded(self) -> bool:
        status = self.status()
        return status is not None and status.error is None


def report_progress(utterance: str) -> None:
    """Count one utterance towards the progress that the submitter shows."""
    if LOG_VARIABLE in os.environ:
        print(PROGRESS_MARK, utterance, flush=True)
