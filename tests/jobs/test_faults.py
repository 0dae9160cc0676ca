"""The same faults through every launcher."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from helpers import command, is_running, wait_until, write

pytestmark = pytest.mark.slow
SCHEDULERS = ["sge", "slurm"]
SLEEP = "echo $$ > {0}.new; mv {0}.new {0}; exec sleep 100"


class Runner:
    def __init__(self, kind, cluster, folder):
        self.kind, self.cluster, self.folder, self.started = kind, cluster, folder, []
        self.prefix = cluster.prefix if cluster else []

    def words(self, commands, options=""):
        return [*self.prefix, sys.executable, "-m", "sample_step", f"{self.kind} {options}", "out", *commands]

    def run(self, *commands, options="", **settings):
        return command(*self.words(commands, options), cwd=self.folder, **settings)

    def start(self, *commands, options=""):
        with (self.folder / "said").open("a") as said:
            self.started.append(subprocess.Popen(self.words(commands, options), cwd=self.folder, stderr=said))
        return self.started[-1]

    def said(self):
        return (self.folder / "said").read_text()

    def pid(self, name):
        wait_until((self.folder / name).exists)
        return int((self.folder / name).read_text())

    def job(self):
        return wait_until(lambda: self.cluster.jobs(self.kind)).pop()


@pytest.fixture(params=["local", *SCHEDULERS])
def runner(request, tmp_path):
    cluster = None if request.param == "local" else request.getfixturevalue("cluster")
    runner = Runner(request.param, cluster, write(tmp_path / "JOB's place, $x"))
    yield runner
    for process in runner.started:
        process.terminate()
        process.wait()
    if cluster:
        wait_until(lambda: not cluster.jobs(runner.kind))


on_schedulers = pytest.mark.parametrize("runner", SCHEDULERS, indirect=True)


def test_a_failure_is_named_and_only_that_task_is_repeated(runner):
    commands = ["echo x >> first; echo 1", "echo x >> second; test -e mended || { echo no luck >&2; exit 100; }"]
    output = runner.run(*commands, ok=False)
    assert all(part in output for part in ("1 of 2", "task work.2", "status 100", "no luck", "out/log/work.2.log"))
    assert not (runner.folder / "out/done").exists()
    (runner.folder / "mended").touch()
    runner.run(*commands)
    assert [(runner.folder / name).read_text() for name in ("first", "second", "out/done")] == [
        "x\n",
        "x\nx\n",
        "[2, 0]",
    ]
    assert "up to date" in runner.run(*commands)


def test_a_killed_worker_is_reported_while_the_others_go_on(runner):
    process = runner.start(SLEEP.format("pid"), "kill -9 $PPID", options="--max-jobs-run 2")
    runner.pid("pid")
    wait_until(lambda: "task work.2" in runner.said(), 15)
    assert "memory" in runner.said() and "work.2.log" in runner.said() and process.poll() is None


@on_schedulers
def test_a_task_over_its_memory_limit(runner):
    options = "--mem 100M" if runner.kind == "slurm" else "-l h_vmem=300M"
    hold = f"{sys.executable} -c 'import time; x = bytes(range(1, 201)) * 1000000; time.sleep(99)'"
    hog = f"for i in 1 2 3; do {hold} & done; wait"
    started = time.monotonic()
    output = runner.run(hog, options=options, ok=False)
    assert time.monotonic() - started < 18 and "task work" in output and "memory" in output.lower()


@on_schedulers
@pytest.mark.parametrize("state", ["running", "waiting"])
def test_a_task_that_is_cancelled_from_outside(runner, state):
    process = runner.start(SLEEP.format("pid"), "true", options="--max-jobs-run 1")
    runner.pid("pid")
    task = 1 if state == "running" else 2
    runner.cluster.cancel(runner.kind, runner.job(), task)
    wait_until(lambda: f"task work.{task}" in runner.said(), 15)
    if state == "running":
        assert process.wait(15) == 1


@pytest.mark.parametrize("runner", ["sge"], indirect=True)
def test_a_task_in_an_error_state(runner):
    started = time.monotonic()
    output = runner.run("true", options="-wd /no/such/folder", ok=False)
    assert time.monotonic() - started < 16 and "error state Eqw" in output and "/no/such/folder" in output


@on_schedulers
def test_a_job_that_the_scheduler_refuses_or_path_sh_breaks(runner):
    assert "Check conf/" in runner.run(
        "true", options="-q nowhere" if runner.kind == "sge" else "--partition no", ok=False
    )
    write(runner.folder, **{"path.sh": "echo no such module >&2; exit 1\n"})
    assert "no such module" in runner.run("true", ok=False)


@on_schedulers
def test_files_that_appear_late_are_waited_for_with_few_polls(runner):
    """The job writes into a mount of its own, and its files show up only after it has left the queue."""
    hide = """exec unshare -m bash -c 'mount --bind hidden out/.steps/*.work/*/tasks; exec bash "$0"' "$0" """
    write(runner.folder, **{"path.sh": f'if [ -z "$INSIDE" ]; then export INSIDE=1; {hide}; fi\n'})
    hidden, poller = write(runner.folder / "hidden"), {"sge": "qstat", "slurm": "squeue"}[runner.kind]
    counting = write(runner.folder / "bin", **{poller: f'#!/bin/sh\necho >> polls\nexec {shutil.which(poller)} "$@"\n'})
    (counting / poller).chmod(0o755)
    runner.prefix = [*runner.prefix, f"PATH={counting}:{os.environ['PATH']}"]
    process = runner.start("echo late")
    [status] = wait_until(lambda: list(hidden.glob("*.status")))
    [tasks] = runner.folder.glob("out/.steps/*.work/*/tasks")
    time.sleep(12)
    shutil.copy(status, tasks)
    time.sleep(2)
    assert process.poll() is None
    shutil.copytree(status.with_suffix(""), tasks / status.stem)
    assert process.wait(10) == 0 and (runner.folder / "out/1").read_text() == "late\n"
    assert (runner.folder / "polls").read_text().count("\n") <= 5


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_cancels_the_jobs(runner, number):
    process = runner.start(SLEEP.format("pid"))
    pid = runner.pid("pid")
    process.send_signal(number)
    assert process.wait(10) == 128 + number and "Traceback" not in runner.said()
    wait_until(lambda: not is_running(pid), 10)
    assert not (runner.folder / "out/done").exists()


def test_after_sigkill_the_rerun_does_not_race_the_orphans(runner):
    task = "echo $$ > pid; for i in 1 2 3; do echo $i; sleep 1; done"
    process = runner.start(task)
    wait_until((runner.folder / "pid").exists)
    process.kill()
    runner.run(task)
    assert (runner.folder / "out/1").read_text() == "1\n2\n3\n"


def test_two_runs_on_one_directory_do_the_work_once(runner):
    processes = [runner.start("echo x >> count; sleep 1; echo 1") for _ in range(2)]
    assert [process.wait(30) for process in processes] == [0, 0]
    assert (runner.folder / "count").read_text() == "x\n" and "waiting for another run" in runner.said()


def test_a_full_disk_leaves_nothing_that_looks_finished(runner):
    out = write(runner.folder / "out")
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "none", out], capture_output=True).returncode:
        pytest.skip("needs root")
    try:
        assert "No space left" in runner.run("head -c 1000000 /dev/zero", ok=False)
        assert not (out / "done").exists() and not (out / "1").exists()
        subprocess.run(["mount", "-o", "remount,size=4m", out], check=True)
        runner.run("head -c 1000000 /dev/zero")
        assert (out / "1").stat().st_size == 1_000_000
    finally:
        subprocess.run(["umount", "-l", out], check=True)


@on_schedulers
def test_resources_reach_the_scheduler_and_work_goes_out_as_one_array(runner):
    report = "echo ${JOB_ID-$SLURM_ARRAY_JOB_ID} ${NSLOTS-$SLURM_CPUS_PER_TASK} $OMP_NUM_THREADS"
    alone = "mkdir running && sleep 0.5 && rmdir running"
    runner.run(*[f"{alone} && {report} # {n}" for n in range(2)], options="--mem 1G --num-threads 2 --max-jobs-run 1")
    first, second = ((runner.folder / "out" / name).read_text() for name in "12")
    assert first == second and first.endswith(" 2 2\n")


@pytest.mark.parametrize("runner", ["local"], indirect=True)
@pytest.mark.parametrize(("threads", "started_as"), [(1, "sample_step"), (2, "steps_py.jobs.worker")])
def test_a_worker_is_a_copy_of_the_submitter_unless_it_needs_other_limits(runner, threads, started_as):
    commands = ["cat /proc/$PPID/cmdline", "echo $OMP_NUM_THREADS", "readlink /proc/$PPID/fd/* || true"]
    runner.run(*commands, options=f"--num-threads {threads}")
    command_line, limit, open_files = [(runner.folder / "out" / name).read_text() for name in "123"]
    assert started_as in command_line.split("\0")
    assert limit == f"{threads}\n"
    [lock] = [name for name in open_files.splitlines() if name.endswith("lock")]
    assert "/tasks/work.3-" in lock
