"""Array jobs on Grid Engine.

`qsub -sync y` reports each task's end at once, which tells a deleted task from one whose files are late; `qacct`
cannot. It says nothing of tasks stuck in an error state, so `qstat` is polled as well.
"""

import contextlib
import os
import pty
import re
import select
import subprocess
import time
from xml.etree import ElementTree

from steps_py.errors import UserError
from steps_py.jobs.scheduler import SchedulerArray, ask

_JOB_ID = re.compile(r"^(\d+)\.\d+-\d+:\d+\r?\n", re.MULTILINE)
_EXIT = re.compile(r"Job \d+\.(\d+) (exited [^\r\n]*?)\.?\r?\n")
_DELETED = re.compile(r"Unable to run job \d+\.(\d+)\D")


class GridEngineArray(SchedulerArray):
    index_variable = "SGE_TASK_ID"
    client: subprocess.Popen[bytes] | None = None
    terminal: int | None = None
    output = ""  # what the client has printed, and we have not dealt with

    def submit(self) -> str:
        # A site may have no event client to spare for -sync; polling alone still works.
        for synchronous in ("y", "n"):
            self._start_client(["-sync", synchronous, "-terse", "-t", f"1-{self.size}", "-N", self.name])
            while self.terminal is not None and not _JOB_ID.search(self.output):
                self._read(1)
            if match := _JOB_ID.search(self.output):
                return match[1]
            self._stop_client()
        raise UserError(f"`{' '.join(self.launcher.command)}` failed: {self.output.strip()}\nCheck conf/queue.conf.")

    def _start_client(self, flags: list[str]) -> None:
        # qsub buffers its output unless it writes to a terminal.
        self.terminal, far_end = pty.openpty()
        self.output = ""
        self.client = subprocess.Popen(
            [*self.launcher.command, *flags, "-S", "/bin/bash", "-j", "y", "-o", os.devnull],
            stdin=subprocess.PIPE,
            stdout=far_end,
            stderr=far_end,
            start_new_session=True,
        )
        os.close(far_end)
        assert self.client.stdin
        with contextlib.suppress(BrokenPipeError), self.client.stdin as script:
            script.write(self.script.text.encode())

    def _read(self, seconds: float) -> None:
        if self.terminal is None:
            time.sleep(seconds)
        elif select.select([self.terminal], [], [], seconds)[0]:
            try:
                chunk = os.read(self.terminal, 1 << 16)
            except OSError:  # how Linux says that the far end is closed
                chunk = b""
            self.output += chunk.decode(errors="replace")
            if not chunk:
                self._stop_client()

    def _stop_client(self) -> None:
        if self.client is not None and self.terminal is not None:
            self.client.kill()  # on a gentler signal it would delete the job
            self.client.wait()
            os.close(self.terminal)
        self.client = self.terminal = None

    def listen(self, seconds: float) -> None:
        self._read(seconds)
        for index, how in _EXIT.findall(self.output):
            if how.endswith("exit code 0"):
                self.note_ending(int(index) - 1, None)
            else:
                hint = "; it was deleted, or passed a memory or time limit" if re.search("KILL|137", how) else ""
                self.note_ending(int(index) - 1, how + hint)
        for index in _DELETED.findall(self.output):
            self.note_ending(int(index) - 1, "was deleted or aborted by Grid Engine")
        self.output = self.output.rpartition("\n")[2]

    def poll(self) -> None:
        listing = ask(["qstat", "-g", "d", "-xml"])
        if listing.returncode:
            return
        try:
            jobs = ElementTree.fromstring(listing.stdout).iter("job_list")
        except ElementTree.ParseError:
            return
        states = {
            job.findtext("tasks"): job.findtext("state", "")
            for job in jobs
            if job.findtext("JB_job_number") == self.job_id
        }
        for position in range(self.size):
            state = states.get(str(position + 1))
            if state is None:
                self.note_ending(position, None)
            elif "E" in state and position not in self.endings:
                self.note_ending(position, f"is in error state {state}{self._error_reason(position)}")

    def _error_reason(self, position: int) -> str:
        details = ask(["qstat", "-j", self.job_id]).stdout
        reason = re.search(rf"^error reason\s+{position + 1}:\s*(.*)", details, re.MULTILINE)
        return f": {reason[1]}" if reason else ""

    def cancel(self) -> None:
        ask(["qdel", self.job_id])

    def close(self, cancel: bool) -> None:
        super().close(cancel)
        self._stop_client()
