"""The run.pl protocol: `[options] [JOB=1:N] LOG COMMAND...` on any of our launchers."""

import os
import re
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

from steps_py.errors import UserError, describe_exit
from steps_py.jobs.array import run_tasks
from steps_py.jobs.launcher import MOST_JOBS, make_launcher, take_option
from steps_py.jobs.task import Task, call
from steps_py.kaldi.programs import search_path

_RANGE = re.compile(r"(\w+)=(\d{1,99})(?::(\d{1,99}))?")


def run_command_line(arguments: list[str]) -> None:
    words = list(arguments)
    options = _take_options(words)
    identifier = ""
    numbers = range(1, 2)
    if words and (match := _RANGE.fullmatch(words[0])):
        identifier = match[1]
        numbers = _job_numbers(words.pop(0), int(match[2]), int(match[3] or match[2]))
        options += _take_options(words)  # as with run.pl, they may also follow the range
    if len(words) < 2:
        raise UserError("usage: steps-py run [--cmd CMD] [OPTIONS] [JOB=1:N] LOG COMMAND...")
    if len(numbers) > 1 and identifier not in words[0]:
        raise UserError(f"the jobs would share the log {words[0]}. Put {identifier} in its name.")

    def for_job(text: str, number: int) -> str:
        return text.replace(identifier, str(number)) if identifier else text

    values = {option[0]: option[-1] for option in options}
    command = " ".join(_as_run_pl_quotes(word) for word in words[1:])
    jobs = {}
    for number in numbers:
        log = Path(for_job(words[0], number)).absolute()
        if _is_picked(log, values.get("--pick", "all")):
            jobs[number] = (log, for_job(command, number))
    _run_jobs(jobs, _with_options(values.get("--cmd", "local"), options))


def _take_options(words: list[str]) -> list[list[str]]:
    options = []
    while words and words[0].startswith("-"):
        options.append(take_option(words))
    return options


def _job_numbers(word: str, first: int, last: int) -> range:
    if not 1 <= first <= last:
        raise UserError(f"{word} is no job range. It must start at 1 or above and not run backwards.")
    if last - first >= MOST_JOBS:
        raise UserError(f"{word} has more than {MOST_JOBS} jobs. Give each job more of the work.")
    return range(first, last + 1)


def _with_options(cmd: str, options: list[list[str]]) -> str:
    """Upstream's scripts add options for a scheduler whatever the launcher is, and run.pl passes over them too."""
    is_local = cmd.split()[:1] == ["local"]
    for option in options:
        is_for_scheduler = not option[0].startswith("--") or option[0] in ("--config", "--time")
        if option[0] not in ("--cmd", "--pick") and not (is_local and is_for_scheduler):
            cmd += " " + shlex.join(option)
    return cmd


def _run_jobs(jobs: dict[int, tuple[Path, str]], cmd: str) -> None:
    if not jobs:
        return
    launcher = make_launcher(cmd)
    first_log, _ = next(iter(jobs.values()))
    beside_logs = first_log.parent
    beside_logs.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".run-", dir=beside_logs, ignore_cleanup_errors=True) as spool:
        tasks = [
            Task(str(number), call(run_shell, command), Path(spool) / str(number), log, Path.cwd())
            for number, (log, command) in jobs.items()
        ]
        try:
            run_tasks(launcher, tasks, Path(spool), lambda done: None)
        finally:
            launcher.close()


def _as_run_pl_quotes(word: str) -> str:
    """Words without white space stay bare, so that `|` and `>` work as they do in upstream's scripts."""
    if word and not re.search(r"\s", word):
        return word
    return f"'{word}'" if '"' in word else f'"{word}"'


def _is_picked(log: Path, pick: str) -> bool:
    if pick not in ("all", "failed", "incomplete"):
        raise UserError(f"--pick takes all, failed or incomplete, not {pick}.")
    if pick == "all" or not log.exists():
        return True
    codes = re.findall(rb"^# Ended \(code (\d+)\)", log.read_bytes(), re.MULTILINE)
    return not codes or (pick == "failed" and codes[-1] != b"0")


def run_shell(folder: Path, command: str) -> None:
    """Run a command in bash, framing its output as run.pl does, since upstream's tools parse those lines."""
    started = time.time()
    print(f"# {command}\n# Started at {time.ctime(started)}\n#", flush=True)
    code = subprocess.call(["bash", "-c", command], env=os.environ | {"PATH": search_path()}, close_fds=False)
    seconds = round(time.time() - started)
    threads = os.environ.get("OMP_NUM_THREADS", "1")
    print(f"# Accounting: time={seconds} threads={threads}")
    shell_code = code if code >= 0 else 128 - code
    print(f"# Ended (code {shell_code}) at {time.ctime()}, elapsed time {seconds} seconds", flush=True)
    if code:
        raise UserError(describe_exit(code))
