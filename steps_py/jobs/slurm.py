"""Array jobs on Slurm."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from steps_py.console import warn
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
# Reasons for waiting, from squeue's manual and Slurm's page on resource limits. With these the job asks for more than
# any one job may have. Limits on all of a user's or a group's jobs together pass as other jobs end.
_HOPELESS_REASON = re.compile(
    r"(Assoc|QOS)Max\w+Per(Job|Node)(Limit)?|QOSMin\w+|MaxMemPerLimit|Partition(Config|NodeLimit|TimeLimit)"
    r"|BadConstraints|DependencyNeverSatisfied|InvalidQOS|(Account|QOS)NotAllowed|ReservationDeleted"
    r"|JobHoldMaxRequeue|launch failed requeued held"
)
# With these it may start one day, but probably not before somebody acts.
_WORRYING_REASON = re.compile(
    r"Partition(Down|Inactive)|JobHeld(Admin|User)|InvalidAccount|NodeDown|ReqNodeNotAvail.*"
    r"|(Assoc|QOS)Grp(?!\w+RunMinutes)\w*(Minutes|Wall)(Limit)?|QOSUsageThreshold"
)


class SlurmArray(SchedulerArray):
    index_variable = "SLURM_ARRAY_TASK_ID"

    def __init__(self, launcher: SchedulerLauncher, tasks: Sequence[Task], spool: Path) -> None:
        super().__init__(launcher, tasks, spool)
        self.started: set[int] = set()
        self.cluster_flags: list[str] = []
        self.reported_reasons: set[str] = set()

    def submit(self) -> str:
        limit = f"%{self.launcher.max_jobs_run}" if self.launcher.max_jobs_run else ""
        flags = ["--parsable", f"--array=1-{self.size}{limit}", f"--job-name={self.name}", f"--output={os.devnull}"]
        command = [*self.launcher.command, *flags]
        reply = subprocess.run(command, input=self.script.text, capture_output=True, text=True, start_new_session=True)
        submitted = re.search(r"^(\d+)(?:;(\S+))?$", reply.stdout, re.MULTILINE)
        if reply.returncode or not submitted:
            raise UserError(f"`{' '.join(command)}` failed: {reply.stderr.strip()}\nCheck conf/slurm.conf.")
        job_id, cluster = submitted.groups()
        if cluster:  # each cluster numbers its jobs itself, so the id alone would be somebody else's job
            self.cluster_flags = [f"--clusters={cluster}"]
        return job_id

    def cancel(self) -> None:
        ask(["scancel", *self.cluster_flags, self.job_id])

    def poll(self) -> None:
        our_job = [*self.cluster_flags, "--jobs", self.job_id]
        listing = ask(["squeue", "--noheader", "--array", "--states=all", "--format=%i|%T|%r", *our_job])
        if listing.returncode and "Invalid job id" not in listing.stderr:
            return
        states = _states_by_position(listing.stdout)
        unsettled = [position for position in range(self.size) if position not in self.endings]
        if any(position not in states for position in unsettled):
            history = ask(["sacct", "-n", "-X", "-P", "--format=JobID,State,Reason", *our_job])
            states = _states_by_position(history.stdout) | states
        for position in unsettled:
            state, reason = states.get(position, ("", ""))
            if not state:
                # Slurm keeps no record of a task that was cancelled while it waited.
                self.note_ending(position, None if position in self.started else _FAULTS["CANCELLED"])
            elif state == "COMPLETED" or state in _FAULTS:
                self.note_ending(position, _FAULTS.get(state))
            elif state == "PENDING":
                self._note_waiting(position, reason)
            else:
                self.started.add(position)

    def _note_waiting(self, position: int, reason: str) -> None:
        if _HOPELESS_REASON.fullmatch(reason):
            self.note_ending(position, f"can never start: {reason}. Change what --cmd or conf/slurm.conf asks for")
        elif _WORRYING_REASON.fullmatch(reason) and reason not in self.reported_reasons:
            self.reported_reasons.add(reason)
            warn(f"Slurm job {self.job_id} may wait until somebody acts: {reason}. Ctrl-C cancels it.")


def _states_by_position(listing: str) -> dict[int, tuple[str, str]]:
    """From lines such as `12_3|PENDING|Priority` and `12_4|CANCELLED by 1000|None`."""
    lines = re.findall(r"^\d+_(\d+)\|(\w+)[^|\n]*\|(.*)", listing, re.MULTILINE)
    return {int(index) - 1: (state, reason.strip()) for index, state, reason in lines}
