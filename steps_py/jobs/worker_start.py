"""Starting a local worker: as a copy of this process where that is safe, and else as a new Python.

A copy has the step's modules loaded already. On small data, loading them is most of a worker's time.
"""

import gc
import os
import signal
import sys
import traceback
from pathlib import Path
from typing import NoReturn

from steps_py.jobs import worker
from steps_py.jobs.array import Resources, thread_limits
from steps_py.jobs.interrupts import SIGNALS


def start_worker(resources: Resources, variables: dict[str, str], requests: int, replies: int) -> int:
    """The id of a worker that leads a new session, and has these descriptors as its standard input and output."""
    variables = resources.environment() | variables
    if not _is_safe_to_copy(resources):
        streams = [(os.POSIX_SPAWN_DUP2, requests, 0), (os.POSIX_SPAWN_DUP2, replies, 1)]
        return os.posix_spawn(sys.executable, worker.COMMAND, os.environ | variables, file_actions=streams, setsid=True)
    sys.stdout.flush()
    sys.stderr.flush()
    # Until the copy has dropped our handlers, a signal would make it unwind the step as if it were the submitter.
    blocked_before = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
    try:
        process = os.fork()
        if process == 0:
            _become_worker(variables, requests, replies)
        return process
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked_before)


def _is_safe_to_copy(resources: Resources) -> bool:
    """Other threads and CUDA do not survive a fork, and numerical libraries read their thread limits only once."""
    threads = Path("/proc/self/task")
    has_one_thread = threads.exists() and len(list(threads.iterdir())) == 1
    has_the_same_limits = thread_limits(resources.threads).items() <= os.environ.items()
    return has_one_thread and has_the_same_limits and "torch" not in sys.modules


def _become_worker(variables: dict[str, str], requests: int, replies: int) -> NoReturn:
    try:
        os.setsid()
        for number in SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)
        # The submitter's objects must never be finalised here, since they would close or delete what is not theirs.
        gc.freeze()
        os.dup2(requests, 0)
        os.dup2(replies, 1)
        # Among these are the step's lock, and the pipes whose closing tells other workers that the submitter is gone.
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        # A progress bar may have taken them over.
        sys.stdout = sys.__stdout__
        sys.stderr = sys.__stderr__
        os.environ |= variables
        worker.serve()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
