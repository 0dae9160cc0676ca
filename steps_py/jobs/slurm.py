"""Array jobs on Slurm."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from steps_py.errors import UserError
from steps_py.jobs.scheduler import SchedulerArray, SchedulerLauncher, ask
from steps_py.jobs.task import Task

_FAULTS = {
    "BOOT_FAIL": "lost its node at boot",
    "CANCELLED": "was cancelled",
    "DEADLINE": "missed its deadline",
    "FAILED": "failed or was killed, perhaps for memory",
    "NODE_FAIL": "lost its node",
    "OUT_OF_MEMORY": "was killed for memory; ask for more with --mem",
    "PREEMPTED": "was preempted",
    "SPECIAL_EXIT": "is held after a special exit",
    "TIMEOUT": "passed its time limit; ask for more with --time",
}
_HOPELESS_REASONS = {"BadConstraints", "DependencyNeverSatisfied", "PartitionConfig", "launch failed requeued held"}


class SlurmArray(SchedulerArray):
    index_variable = "SLURM_ARRAY_TASK_ID"
    cancel_program = "scancel"

    def __init__(self, launcher: SchedulerLauncher, tasks: Sequence[Task], spool: Path) -> None:
        super().__init__(launcher, tasks, spool)
        self.started: set[int] = set()

    def submit(self) -> str:
        limit = f"%{self.launcher.max_jobs_run}" if self.launcher.max_jobs_run else ""
        flags = ["--parsable", f"--array=1-{self.size}{limit}", f"--job-name={self.name}", f"--output={os.devnull}"]
        command = [*self.launcher.command, *flags]
        reply = subprocess.run(command, input=self.script.text, capture_output=True, text=True, start_new_session=True)
        if reply.returncode or not reply.stdout.strip():
            raise UserError(f"`{' '.join(command)}` failed: {reply.stderr.strip()}\nCheck conf/slurm.conf.")
        return reply.stdout.split()[-1].partition(";")[0]

    def poll(self) -> None:
        listing = ask(["squeue", "--noheader", "--array", "--states=all", "--format=%i|%T|%r", "--jobs", self.job_id])
        if listing.returncode and "Invalid job id" not in listing.stderr:
            return
        states = self._states(listing.stdout)
        unsettled = [position for position in range(self.size) if position not in self.endings]
        if any(position not in states for position in unsettled):
            history = ask(["sacct", "-n", "-X", "-P", "--format=JobID,State,Reason", "--jobs", self.job_id])
            states = self._states(history.stdout) | states
        for position in unsettled:
            state, reason = states.get(position, ("", ""))
            if not state:
                # Slurm keeps no record of a task that was cancelled while it waited.
                self.note_ending(position, None if position in self.started else _FAULTS["CANCELLED"])
            elif state == "COMPLETED" or state in _FAULTS:
                self.note_ending(position, _FAULTS.get(state))
            elif reason in _HOPELESS_REASONS:
                self.note_ending(position, f"can never start: {reason}")
            elif state != "PENDING":
                self.started.add(position)

    def _states(self, listing: str) -> dict[int, tuple[str, str]]:
        states = {}
        for line in listing.splitlines():
            name, _, rest = line.partition("|")
            state, _, reason = rest.partition("|")
            if (index := name.partition("_")[2]).isdigit():
                states[int(index) - 1] = (state.partition(" ")[0], reason.strip())
        return states
