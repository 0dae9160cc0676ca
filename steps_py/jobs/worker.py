"""The process that runs tasks.

`worker BATCH INDEX` runs one task of a batch file, as a cluster job does. Without arguments it stays alive and runs
the tasks that arrive on standard input, one JSON line each.
"""

import fcntl
import gc
import os
import pkgutil
import queue
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import get_type_hints

from steps_py.errors import UserError
from steps_py.files import converted, from_json, remove, to_json, write_atomically
from steps_py.jobs.gpus import take_requested_gpus
from steps_py.jobs.task import LOG_VARIABLE, Status, Task

COMMAND = [sys.executable, "-P", "-m", "steps_py.jobs.worker"]
SECONDS_FOR_LATE_FILES = 90
# With Python's 700, a quarter of the time to load torch and its optimisers goes into looking for garbage.
_OBJECTS_BETWEEN_COLLECTIONS = 5000


def execute(task: Task) -> bool:
    """Run the task unless it is done, write its status, and say whether it succeeded."""
    with task.folder.with_name(f"{task.folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # Programs that outlive a killed worker keep the lock, so a rerun never writes beside them.
        os.set_inheritable(lock.fileno(), True)
        if task.succeeded():
            return True
        status = _attempt(task)
        write_atomically(task.status_file, to_json(status))
        return status.error is None


def _attempt(task: Task) -> Status:
    try:
        _send_output_to(task.log)
        os.chdir(task.cwd)
        remove(task.folder)
        task.folder.mkdir()
        function = pkgutil.resolve_name(task.call.function)
        hints = get_type_hints(function)
        arguments = {name: converted(value, hints[name]) for name, value in task.call.arguments.items()}
        value = function(task.folder, **arguments)
        to_json(value)  # fail here, with a traceback in the log, if it cannot be stored
        sys.stdout.flush()
        files = [path for path in task.folder.rglob("*") if path.is_file()]
        return Status(None, value, {str(path.relative_to(task.folder)): path.stat().st_size for path in files})
    except (UserError, OSError) as error:
        return Status(str(error))
    except Exception as error:
        traceback.print_exc()
        return Status(f"{type(error).__name__}: {error}")


def _send_output_to(log: Path) -> None:
    descriptor = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o666)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    os.close(descriptor)
    os.environ[LOG_VARIABLE] = str(log)


def _prepare() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    take_requested_gpus()


def serve() -> None:
    _prepare()
    # Tasks and their programs get other standard streams, so that they cannot disturb these two.
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    tasks: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        for line in requests:
            tasks.put(line)
        # The submitter is gone, however it died: take our programs with us.
        os.killpg(os.getpid(), signal.SIGKILL)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            execute(from_json(tasks.get(), Task))
            os.write(replies, b"\n")
        except OSError as error:  # not even the status could be written
            os.write(replies, f"{error}\n".encode())


def _run_one(batch: Path, index: int) -> bool:
    _prepare()
    deadline = time.monotonic() + SECONDS_FOR_LATE_FILES
    while not batch.exists() and time.monotonic() < deadline:
        time.sleep(1)
    return execute(from_json(batch.read_bytes().splitlines()[index - 1], Task))


if __name__ == "__main__":
    if len(sys.argv) == 1:
        serve()
    sys.exit(0 if _run_one(Path(sys.argv[1]), int(sys.argv[2])) else 1)
