"""Timing whole commands."""

import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path
from typing import NamedTuple

from steps_py.jobs.array import thread_limits
from steps_py.kaldi.programs import search_path

ROOT = Path(__file__).resolve().parent.parent
# Both sides get the same programs and one thread for each job.
ENVIRONMENT = os.environ | thread_limits(1) | {"PATH": f"{sysconfig.get_path('scripts')}:{search_path()}"}


class Cost(NamedTuple):
    seconds: float
    peak_mb: float  # of the largest process


def timed(script: str, cwd: Path, one_core: bool = False) -> Cost:
    """Run a bash script, with its output in `cwd`/output.txt."""
    cwd.mkdir(parents=True, exist_ok=True)
    pin = ["taskset", "-c", str(min(os.sched_getaffinity(0)))] if one_core else []
    started = time.monotonic()
    with (cwd / "output.txt").open("a") as log:
        process = subprocess.Popen([*pin, "bash", "-ec", script], cwd=cwd, env=ENVIRONMENT, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed; see {cwd / 'output.txt'}:\n{script}")
    return Cost(time.monotonic() - started, usage.ru_maxrss / 1024)


def new_folder(text: str) -> Path:
    """Finished steps return at once, so a benchmark must start afresh."""
    Path(text).mkdir(parents=True)
    return Path(text).resolve()


def existing(text: str) -> Path:
    return Path(text).resolve(strict=True)


def link_upstream(checkout: Path, recipe: Path) -> Path:
    (recipe / "local").mkdir(parents=True)
    for name in ("steps", "utils"):
        (recipe / name).symlink_to(checkout / "egs/wsj/s5" / name)
    (recipe / "local/score.sh").symlink_to("../steps/score_kaldi.sh")
    (recipe / "path.sh").write_text("export PATH=$PWD/utils:$PATH LC_ALL=C\n")
    return recipe
