import subprocess
import sys
import time
import zipfile

import pytest
from helpers import ROOT, command, rows, steps
from kills import results, run_with_kills

SMALL_DEMO = ["--voices", "10", "--utterances", "5", "--nj", "2", "--epochs", "3"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The demo as a user of the wheel gets it: built from the sdist, and run outside the checkout."""
    base = tmp_path_factory.mktemp("wheel")
    command(sys.executable, "-m", "build", "--no-isolation", "--outdir", base, ROOT)
    with zipfile.ZipFile(next(base.glob("*.whl"))) as wheel:
        wheel.extractall(base / "site")
    env = {"PYTHONPATH": str(base / "site")}
    assert str(base) in command(
        sys.executable, "-c", "from steps_py.resources import ROOT; print(ROOT)", cwd=base, env=env
    )
    steps("recipe", "demo", recipe := base / "my demo", cwd=base, env=env)
    started = time.monotonic()
    output = command(recipe / "run.sh", *SMALL_DEMO, env=env)
    return recipe, output, time.monotonic() - started


def test_the_demo_prints_and_writes_its_table(demo):
    recipe, output, _ = demo
    table = rows(recipe / "exp/report/results.csv")
    assert list(table[0])[:5] == ["system", "set", "wer", "errors", "words"]
    assert {"clean+mono", "multi+sat", "multi+ess+mono+mllr", "clean+mel+adaptive+mono", "conformer"} <= {
        row["system"] for row in table
    }
    assert all(row["tuned_on"] == "dev" for row in table if "test" in row["set"])
    assert "| multi+sat " in output
    assert not any(
        part in ("exp", "data")
        for path in (recipe.parent / "site/steps_py/shipped").rglob("*")
        for part in path.parts[-2:]
    )


def test_a_finished_recipe_does_nothing_again(demo):
    assert "done in" not in command(demo[0] / "run.sh", *SMALL_DEMO)


def test_kills_do_not_change_the_results(demo, tmp_path):
    steps("recipe", "demo", tmp_path)
    assert run_with_kills(tmp_path, SMALL_DEMO, 4, demo[2]) >= 2
    assert results(tmp_path) == results(demo[0])


def test_help_and_mistakes(demo):
    run = demo[0] / "run.sh"
    assert "3  monophones" in command(run, "--help") and "--stop-stage" in command(run, "--help")
    assert "no option --bogus" in command(run, "--bogus", 1, ok=False)
    assert "whole number" in command(run, "--stage", "$(touch x)", ok=False) and not (demo[0] / "x").exists()


def test_the_same_recipe_on_both_schedulers(demo, cluster, tmp_path):
    """The two run side by side, since they mostly wait for the queue."""
    running = {}
    for kind in ("sge", "slurm"):
        steps("recipe", "demo", recipe := tmp_path / kind)
        (recipe / "cmd.sh").write_text(
            (recipe / "cmd.sh").read_text().replace("train_cmd=local", f'train_cmd="{kind} --mem 1G"')
        )
        words = [*cluster.prefix, recipe / "run.sh", *SMALL_DEMO, "--stop-stage", "3"]
        with (recipe / "log").open("w") as log:
            running[recipe] = subprocess.Popen(words, stdout=log, stderr=log)
    for recipe, process in running.items():
        assert process.wait() == 0, (recipe / "log").read_text()
        steps("report", recipe / "exp")
        assert rows(recipe / "exp/report/results.csv") == [
            row for row in rows(demo[0] / "exp/report/results.csv") if row["system"] == "clean+mono"
        ]
    assert "Job " not in cluster.run("qstat") and cluster.run("squeue", "-h", "-t", "completed").count("steps-") > 20
