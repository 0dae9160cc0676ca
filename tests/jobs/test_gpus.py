"""No card is needed to see which ones each job is shown."""

import os

import pytest
from helpers import STEPS, command, write

from steps_py.jobs.gpus import available_gpus

# Each job stays until the other has started.
BOTH_AT_ONCE = "echo $CUDA_VISIBLE_DEVICES $STEPS_PY_JOB_POSITION > seen.NUMBER; "
BOTH_AT_ONCE += "for i in $(seq 400); do [ -e seen.1 -a -e seen.2 ] && exit; sleep 0.05; done; false"


@pytest.mark.parametrize("kind", ["local", "sge"])
def test_jobs_on_one_host_get_different_gpus(request, tmp_path, kind):
    prefix = [] if kind == "local" else request.getfixturevalue("cluster").prefix
    cards = [f"GPU-{os.getpid()}-{number}" for number in range(3)]
    setting = {"CUDA_VISIBLE_DEVICES": ",".join(cards)}
    write(tmp_path, **{"path.sh": f"export CUDA_VISIBLE_DEVICES={','.join(cards)}\n"})
    words = ["run", "--cmd", kind, "--gpu", 1, "NUMBER=1:2", "NUMBER.log", *BOTH_AT_ONCE.split()]
    command(*prefix, *STEPS, *words, cwd=tmp_path, env=setting)
    shown, positions = zip(*(path.read_text().split() for path in tmp_path.glob("seen.*")), strict=True)
    assert sorted(shown) == cards[:2] and sorted(positions) == ["0", "1"]


def test_grid_engines_own_choice_is_followed(monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("SGE_HGR_gpu", "gpu2 3 GPU-5a1c-77")
    assert available_gpus() == ["2", "3", "GPU-5a1c-77"]
