"""A GPU of its own for each job.

Slurm shows a job only the GPUs that it was given. Grid Engine mostly just counts them, and on a workstation nobody
does, so there the jobs on a host share them out among themselves.
"""

import errno
import os
import re
import shutil
import socket
import subprocess
from collections.abc import Sequence

# How many GPUs the job asked for with --gpu.
GPU_COUNT_VARIABLE = "STEPS_PY_GPUS"
_VISIBLE_VARIABLE = "CUDA_VISIBLE_DEVICES"
_claims: list[socket.socket] = []  # kept open for the life of the process


def available_gpus() -> list[str]:
    """Those that this process may use, by the names that CUDA_VISIBLE_DEVICES takes."""
    if _VISIBLE_VARIABLE in os.environ:
        names = os.environ[_VISIBLE_VARIABLE].replace(",", " ").split()
        return list(dict.fromkeys(names))
    # A Grid Engine whose `gpu` is a resource map names the granted ones, as `0 1` or `gpu0 gpu1`.
    if granted := os.environ.get("SGE_HGR_gpu"):  # noqa: SIM112 - that is its name
        return [re.sub(r"^[A-Za-z_]+(?=\d+$)", "", name) for name in dict.fromkeys(granted.split())]
    if not shutil.which("nvidia-smi"):
        return []
    # By UUID, since CUDA numbers the cards in another order than nvidia-smi does.
    reply = subprocess.run(["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True)
    return [] if reply.returncode else reply.stdout.split()


def take_requested_gpus() -> None:
    """Leave only as many GPUs visible to this process and its programs as the job asked for."""
    count = int(os.environ.get(GPU_COUNT_VARIABLE, 0))
    gpus = available_gpus() if count else []
    if gpus:
        os.environ[_VISIBLE_VARIABLE] = ",".join(gpus if len(gpus) <= count else _claim(gpus, count))


def _claim(gpus: Sequence[str], count: int) -> list[str]:
    """Free ones first, then those that have one job already, and so on."""
    chosen: list[str] = []
    other_jobs = 0
    while len(chosen) < count:
        for gpu in gpus:
            if len(chosen) < count and gpu not in chosen and _hold(f"steps-py-gpu-{gpu}-{other_jobs}"):
                chosen.append(gpu)
        other_jobs += 1
    return chosen


def _hold(name: str) -> bool:
    """Linux gives an abstract socket's name to one process of any user, and frees it however that process ends."""
    claim = socket.socket(socket.AF_UNIX)
    try:
        claim.bind(f"\0{name}")
    except OSError as error:
        claim.close()
        if error.errno == errno.EADDRINUSE:
            return False
        raise
    _claims.append(claim)
    return True
