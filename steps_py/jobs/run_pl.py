"""The run.pl protocol: `[options] [JOB=1:N] LOG COMMAND...` on any of our launchers."""

import os
import re
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

from steps_py.errors import UserError
from steps_py.jobs.array import run_tasks
from steps_py.jobs.launcher import make_launcher, take_option
from steps_py.jobs.task import Task, call
from steps_py.kaldi.programs import describe_exit, search_path

_RANGE = re.compile(r"(\w+)=(\d+)(?::(\d+))?")


def run_command_line(arguments: list[str]) -> None:
    words, options = list(arguments), []
    cmd, pick, identifier, numbers = "local", "all", "", range(1, 2)
    while words:
        if words[0].startswith("-"):
            option = take_option(words)
            if option[0] == "--cmd":
                cmd = option[1]
            elif option[0] == "--pick":
                pick = option[1]
            else:
                options += option
        elif not identifier and (match := _RANGE.fullmatch(words[0])):
            identifier, numbers = match[1], range(int(match[2]), int(match[3] or match[2]) + 1)
            if not numbers or numbers[0] < 1:
                raise UserError(f"{words[0]} is no job range. It must start at 1 or above and not run backwards.")
            words.pop(0)
        else:
            break
    if len(words) < 2:
        raise UserError("usage: steps-py run [--cmd CMD] [OPTIONS] [JOB=1:N] LOG COMMAND...")
    if len(numbers) > 1 and identifier not in words[0]:
        raise UserError(f"the jobs would share the log {words[0]}. Put {identifier} in its name.")

    def for_job(text: str, number: int) -> str:
        return text.replace(identifier, str(number)) if identifier else text

    command = " ".join(map(_as_run_pl_quotes, words[1:]))
    logs = {number: Path(for_job(words[0], number)).absolute() for number in numbers}
    picked = {number: log for number, log in logs.items() if _is_picked(log, pick)}
    _run_jobs(
        {number: (log, for_job(command, number)) for number, log in picked.items()}, f"{cmd} {shlex.join(options)}"
    )


def _run_jobs(jobs: dict[int, tuple[Path, str]], cmd: str) -> None:
    if not jobs:
        return
    launcher = make_launcher(cmd)
    beside_logs = next(iter(jobs.values()))[0].parent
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
    seconds, threads = round(time.time() - started), os.environ.get("OMP_NUM_THREADS", "1")
    print(f"# Accounting: time={seconds} threads={threads}")
    shell_code = code if code >= 0 else 128 - code
    print(f"# Ended (code {shell_code}) at {time.ctime()}, elapsed time {seconds} seconds", flush=True)
    if code:
        raise UserError(describe_exit(code))
