"""Tasks on this machine, in worker processes that last as long as the step."""

import contextlib
import itertools
import os
import selectors
import signal
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path

from steps_py.errors import describe_exit
from steps_py.files import to_json
from steps_py.jobs.array import Ending, Resources
from steps_py.jobs.task import Task
from steps_py.jobs.worker_start import start_worker
from steps_py.options import JOB_POSITION_VARIABLE


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Worker:
    def __init__(self, resources: Resources, position: int) -> None:
        their_requests, our_requests = os.pipe()
        our_replies, their_replies = os.pipe()
        self.requests = os.fdopen(our_requests, "wb")
        self.replies = os.fdopen(our_replies, "rb")
        try:
            self.pid = start_worker(resources, {JOB_POSITION_VARIABLE: str(position)}, their_requests, their_replies)
        finally:
            os.close(their_requests)
            os.close(their_replies)

    def send(self, task: Task) -> None:
        with contextlib.suppress(BrokenPipeError):  # a dead worker is noticed by its missing reply
            self.requests.write(to_json(task) + b"\n")
            self.requests.flush()

    def stop(self) -> int:
        os.kill(self.pid, signal.SIGKILL)  # it may be too young to have a group
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        with contextlib.suppress(BrokenPipeError):
            self.requests.close()
        self.replies.close()
        _, status = os.waitpid(self.pid, 0)
        return os.waitstatus_to_exitcode(status)


class LocalLauncher:
    def __init__(self, slots: int, resources: Resources) -> None:
        self.slots = slots
        self.resources = resources
        self.idle: list[_Worker] = []
        self.positions = itertools.count()

    def take_worker(self) -> _Worker:
        return self.idle.pop() if self.idle else _Worker(self.resources, next(self.positions))

    def submit(self, tasks: Sequence[Task], spool: Path) -> "_LocalArray":
        return _LocalArray(self, tasks)

    def close(self) -> None:
        while self.idle:
            self.idle.pop().stop()


class _LocalArray:
    def __init__(self, launcher: LocalLauncher, tasks: Sequence[Task]) -> None:
        self.launcher = launcher
        self.queued = deque(enumerate(tasks))
        self.busy = selectors.DefaultSelector()
        self.endings: dict[int, Ending] = {}

    def wait(self, seconds: float) -> Mapping[int, Ending]:
        while self.queued and len(self.busy.get_map()) < self.launcher.slots:
            position, task = self.queued.popleft()
            process = self.launcher.take_worker()
            self.busy.register(process.replies, selectors.EVENT_READ, (position, process))
            process.send(task)
        for key, _ in self.busy.select(seconds):
            position, process = key.data
            self.busy.unregister(key.fileobj)
            if reply := process.replies.readline():
                self.launcher.idle.append(process)
                fault = reply.decode().strip() or None
            else:
                fault = describe_exit(process.stop())
            self.endings[position] = Ending(fault, status_may_be_late=False)
        return self.endings

    def close(self, cancel: bool) -> None:
        self.queued.clear()
        while self.busy.get_map() and not cancel:
            self.wait(1)
        for key in list(self.busy.get_map().values()):
            key.data[1].stop()
        self.busy.close()
