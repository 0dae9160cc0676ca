import fcntl
import os
import sys
import sysconfig
from pathlib import Path

import pytest
from cluster import Cluster, unavailable
from helpers import ROOT, command, steps, write

from steps_py.kaldi.programs import search_path

os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), search_path(), "/usr/sbin"])
os.environ["PYTHONPATH"] = os.pathsep.join([str(ROOT), str(ROOT / "tests")])  # for local/ and sample_step.py


def pytest_collection_modifyitems(items):
    for item in items:
        runs_whole_steps = item.path.parent.name in ("recipes", "steps", "stored")
        trains_or_submits = "digits" in item.fixturenames or "cluster" in item.fixturenames
        if runs_whole_steps or trains_or_submits:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """The digests of the tests' files are not left in the user's cache."""
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


def build_digits(root):
    command(sys.executable, "-m", "local.demo.prepare", "--voices", 20, "--utterances", 8, root)
    for name in ("train", "dev", "test"):
        steps("add-noise", "--noise", "pink,hum", "--snrs", "20,10", root / f"{name}_clean", root / name)
        steps("make-feats", "--use-energy=false", root / name)
    steps("prepare-lang", root / "dict", "<UNK>", root / "lang")
    steps("format-lm", "--word-loop", root / "lang", root / "lang_test")
    train = [root / "train", root / "lang"]
    steps("train-mono", "--nj", 2, "--totgauss", 400, *train, root / "mono")
    steps("train-deltas", "--nj", 3, 100, 400, *train, root / "mono", root / "deltas")
    steps("train-lda-mllt", "--nj", 1, "--dim", 24, 100, 400, *train, root / "deltas", root / "lda")
    steps("train-sat", "--nj", 2, 100, 400, *train, root / "lda", root / "sat")
    for model in ("mono", "sat"):
        steps("make-graph", root / "lang_test", root / model, root / model / "graph")
        for name in ("dev", "test"):
            steps("decode", "--nj", 2, root / model / "graph", root / name, root / model / f"decode_{name}")


@pytest.fixture(scope="session")
def digits(tmp_path_factory):
    """Synthetic digits with trained systems, built once for all test processes. Tests must not change it.

    Its path has what breaks careless quoting, so every step is tested on that.
    """
    base = tmp_path_factory.getbasetemp()
    root = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / 'JOB\'s "café", $HOME; 1'
    root.mkdir(exist_ok=True)
    with (root / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (root / "ready").exists():
            build_digits(root)
            (root / "ready").touch()
    return root


@pytest.fixture(scope="session")
def cluster():
    if reason := unavailable():
        (pytest.fail if os.environ.get("STEPS_PY_REQUIRE_SCHEDULERS") else pytest.skip)(reason)
    schedulers = Cluster()
    try:
        schedulers.start()
        yield schedulers
    finally:
        schedulers.stop()


@pytest.fixture
def upstream(tmp_path):
    """A recipe directory with the scripts of the Kaldi checkout in $KALDI_CHECKOUT."""
    if not os.environ.get("KALDI_CHECKOUT"):
        pytest.skip("set KALDI_CHECKOUT to a checkout of github.com/kaldi-asr/kaldi")
    for name in ("steps", "utils"):
        (tmp_path / name).symlink_to(Path(os.environ["KALDI_CHECKOUT"]).absolute() / "egs/wsj/s5" / name)
    (tmp_path / "local").mkdir()
    (tmp_path / "local/score.sh").symlink_to("../steps/score_kaldi.sh")
    return write(tmp_path, **{"path.sh": "export PATH=$PWD/utils:$PATH LC_ALL=C OMP_NUM_THREADS=1\n"})
