import os
import shutil
import subprocess

import pytest
from helpers import STEPS, command, wait_until, write

from steps_py.jobs.slurm import _HOPELESS_REASON, _WORRYING_REASON

# With a real --clusters, Slurm needs its accounting database. So the test's cluster plays the far one, and a call
# that does not name it is noted in place of reaching a near one.
CLIENT = """#!/bin/bash
for word; do shift; if [[ $word == --clusters=far ]]; then far=1; else set -- "$@" "$word"; fi; done
[[ $far ]] || {{ echo "$0" >> near; exit 1; }}
echo "${{0##*/}}" >> far
{program} "$@" | sed 's/^[0-9]*$/&;far/'
"""


def test_a_job_on_another_cluster_is_watched_and_cancelled_there(cluster, tmp_path):
    for name in ("sbatch", "squeue", "sacct", "scancel"):
        write(tmp_path / "bin", **{name: CLIENT.format(program=shutil.which(name))})
        (tmp_path / "bin" / name).chmod(0o755)
    words = [*STEPS, "run", "--cmd", "slurm --clusters far", "log", "sleep", "60"]
    with subprocess.Popen([*cluster.prefix, f"PATH={tmp_path}/bin:{os.environ['PATH']}", *words], cwd=tmp_path) as run:
        try:
            wait_until(lambda: (tmp_path / "log").exists() and "squeue" in (tmp_path / "far").read_text(), 15)
        finally:
            run.terminate()
    wait_until(lambda: not cluster.jobs("slurm"), 15)
    assert not (tmp_path / "near").exists()


def test_a_job_over_its_partitions_limit_is_not_waited_for(cluster, tmp_path):
    cmd = "slurm --partition short --time 10"
    output = command(*cluster.prefix, *STEPS, "run", "--cmd", cmd, "log", "true", cwd=tmp_path, ok=False)
    assert "can never start: PartitionTimeLimit" in output
    wait_until(lambda: not cluster.jobs("slurm"))


@pytest.mark.parametrize(
    ("reasons", "hopeless", "worrying"),
    [
        ("QOSMaxWallDurationPerJobLimit AssocMaxGRESPerJob QOSMaxCpuPerNode QOSMinGRES InvalidQOS", True, False),
        ("PartitionDown JobHeldAdmin AssocGrpCPUMinutesLimit QOSGrpBillingMinutes", False, True),
        ("Priority AssocMaxJobsLimit QOSMaxGRESPerUser AssocGrpCpuLimit AssocGrpCPURunMinutesLimit", False, False),
    ],
)
def test_reasons_for_waiting(reasons, hopeless, worrying):
    for reason in reasons.split():
        assert bool(_HOPELESS_REASON.fullmatch(reason)) == hopeless, reason
        assert bool(_WORRYING_REASON.fullmatch(reason)) == worrying, reason
