"""From `--nj` and `--cmd` to a launcher."""

import re
import shlex
import shutil
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from steps_py.errors import UserError, require
from steps_py.jobs.array import Launcher, Resources
from steps_py.jobs.gpus import available_gpus
from steps_py.jobs.local import LocalLauncher, usable_cores
from steps_py.options import flag_of
from steps_py.resources import ROOT

MOST_JOBS = 100_000
SCHEDULER_CONFIGS = {"sge": "queue.conf", "slurm": "slurm.conf"}
# Memory is not limited locally, but upstream's scripts pass --mem to any launcher.
LOCAL_OPTIONS = ("--max-jobs-run", "--num-threads", "--gpu", "--mem")
# Grid Engine's flags take one value, but for these.
_VALUES_OF_FLAG = {"-V": 0, "-cwd": 0, "-hard": 0, "-soft": 0, "-notify": 0, "-h": 0, "-pe": 2}


@dataclass(frozen=True)
class Jobs:
    """How a step spreads its work. Neither setting changes whether a finished step is redone."""

    nj: int = field(default_factory=usable_cores)
    cmd: str = "local"


def take_option(words: list[str]) -> list[str]:
    """Remove the first option, with its values, from a launcher's arguments."""
    if words[0].startswith("--") and "=" in words[0]:
        return words.pop(0).split("=", 1)
    count = 1 + _VALUES_OF_FLAG.get(words[0], 1)
    if not words[0].startswith("-") or len(words) < count:
        raise UserError(f"launcher option `{words[0]}` is not understood. Write options as in `--mem 4G`.")
    return [words.pop(0) for _ in range(count)]


def make_launcher(cmd: str) -> Launcher:
    try:
        kind, *words = shlex.split(cmd)
    except ValueError:
        raise UserError(f"--cmd {cmd!r} is empty or has an open quote. Use local, sge or slurm.") from None
    if kind not in ("local", *SCHEDULER_CONFIGS):
        return _external(kind, words)
    wanted: dict[str, str] = {}
    flags: list[str] = []
    while words:
        option = take_option(words)
        if option[0].startswith("--"):
            wanted[_resource_name(option[0])] = option[1]
        else:
            flags += option
    return _local(wanted, flags) if kind == "local" else _scheduler(kind, wanted, flags)


def _resource_name(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")


def _local(wanted: dict[str, str], flags: list[str]) -> Launcher:
    unknown = [flag_of(name) for name in wanted if flag_of(name) not in LOCAL_OPTIONS] + flags
    if unknown:
        raise UserError(f"--cmd local does not take {unknown[0]}. Its options are {', '.join(LOCAL_OPTIONS)}.")
    resources = _resources(wanted)
    slots = usable_cores() // resources.threads
    if gpus := _count(wanted, "gpu"):
        slots = len(available_gpus()) // gpus
    return LocalLauncher(_count(wanted, "max_jobs_run") or max(1, slots), resources)


def _scheduler(kind: str, wanted: dict[str, str], flags: list[str]) -> Launcher:
    from steps_py.jobs.queue_conf import submit_command
    from steps_py.jobs.scheduler import SchedulerLauncher
    from steps_py.jobs.sge import GridEngineArray
    from steps_py.jobs.slurm import SlurmArray

    resources = _resources(wanted)
    limit = _count(wanted, "max_jobs_run")
    config = Path("conf") / SCHEDULER_CONFIGS[kind]
    if "config" in wanted:
        config = require(Path(wanted.pop("config")), "Check --config in --cmd.")
    elif not config.exists():
        config = ROOT / config
    if kind == "slurm":
        wanted.pop("max_jobs_run", None)  # Slurm takes it as part of --array
    command = submit_command(config, wanted) + flags
    if not shutil.which(command[0]):
        raise UserError(f"--cmd {kind} needs {command[0]}, which is not on PATH. Without a cluster use --cmd local.")
    return SchedulerLauncher(SlurmArray if kind == "slurm" else GridEngineArray, command, resources, limit)


def _external(program: str, words: list[str]) -> Launcher:
    from steps_py.jobs.external import ExternalLauncher

    found = shutil.which(program) or shutil.which(f"utils/{program}")
    if not found:
        raise UserError(f"--cmd: {program} is not on PATH or in utils/. Give its path, or use local, sge or slurm.")
    wanted = {_resource_name(flag): value for flag, value in pairwise(words) if flag.startswith("--")}
    return ExternalLauncher([found, *words], _resources(wanted))


def _resources(wanted: dict[str, str]) -> Resources:
    # On a cluster the value may also name a kind of card, as `--gpu a100:1` does.
    gpus = re.search(r"(?:^|:)([0-9]{1,3})$", wanted.get("gpu", ""))
    return Resources(threads=_count(wanted, "num_threads") or 1, gpus=int(gpus[1]) if gpus else 0)


def _count(wanted: dict[str, str], name: str) -> int | None:
    if name not in wanted:
        return None
    if not re.fullmatch("[0-9]{1,9}", wanted[name]):
        raise UserError(f"{flag_of(name)} takes a whole number, not {wanted[name]!r}.")
    return int(wanted[name])
