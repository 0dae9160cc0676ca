import compileall
import subprocess
import sys
import zipfile

import pytest
from helpers import ROOT, command, steps
from kills import models_and_hypotheses, run_with_kills
from packing import assert_packs_alike
from recipe_runs import copy_recipe, result_rows, sets_tuned_on_themselves

SMALL_DEMO = ["--voices", "10", "--utterances", "2", "--nj", "2", "--epochs", "1"]
SYSTEMS = """
    clean+mono multi+mono multi+sat multi+ess+mono multi+ess+mono+mllr ch5+multi+sat mask-mvdr+multi+sat
    clean+vps+mono clean+mel+adaptive+mono conformer multi+acmb
"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The demo as a user of the wheel gets it: built from the sdist, and run outside the checkout.

    What it printed is in output.txt.
    """
    base = tmp_path_factory.mktemp("wheel")
    command(sys.executable, "-m", "build", "--no-isolation", "--outdir", base, ROOT)
    with zipfile.ZipFile(next(base.glob("*.whl"))) as wheel:
        wheel.extractall(base / "site")
    compileall.compile_dir(base / "site", quiet=1)  # as pip does
    env = {"PYTHONPATH": str(base / "site")}
    assert str(base) in command(
        sys.executable, "-c", "from steps_py.resources import ROOT; print(ROOT)", cwd=base, env=env
    )
    recipe = base / "my demo"
    steps("recipe", "demo", recipe, cwd=base, env=env)
    (recipe / "output.txt").write_text(command(recipe / "run.sh", *SMALL_DEMO, env=env))
    return recipe


def test_the_demo_prints_and_writes_its_table(demo):
    table = result_rows(demo)
    assert list(table[0])[:5] == ["system", "set", "wer", "errors", "words"]
    assert {row["system"] for row in table} == set(SYSTEMS.split())
    assert sets_tuned_on_themselves(demo) == {"dev_noisy", "array_dev"}
    assert "| multi+sat " in (demo / "output.txt").read_text()


@pytest.mark.parametrize("system", SYSTEMS.split())
def test_each_system_packs_and_finds_the_same_words(demo, system, tmp_path):
    name = "array_test" if system.startswith(("ch5", "mask-mvdr")) else "test_noisy"
    assert_packs_alike(demo / f"exp/{system}/decode_{name}", demo / "data" / name, tmp_path / "system")


def test_the_wheel_has_nothing_that_a_run_made(demo):
    shipped = demo.parent / "site/steps_py/shipped"
    assert (shipped / "local/demo/word_bank/words.ogg").exists()
    assert [path for path in shipped.rglob("*") if path.name in ("exp", "data")] == []


def test_a_finished_recipe_does_nothing_again(demo):
    assert "done in" not in command(demo / "run.sh", *SMALL_DEMO)


def test_kills_do_not_change_the_results(demo, tmp_path):
    """Up to the SAT system. benchmarks/kills.py does the same for all stages."""
    recipe = copy_recipe("demo", tmp_path)
    assert run_with_kills(recipe, [*SMALL_DEMO, "--stop-stage", "4"], kills=4, seconds=12) >= 2
    found = models_and_hypotheses(recipe)
    assert "exp/multi+sat/final.mdl" in found
    assert found.items() <= models_and_hypotheses(demo).items()


def test_the_same_recipe_on_both_schedulers(demo, cluster, tmp_path):
    """The two run side by side, since they mostly wait for the queue."""
    running = {}
    for kind in ("sge", "slurm"):
        recipe = copy_recipe("demo", tmp_path / kind)
        with (recipe / "cmd.sh").open("a") as cmd_sh:
            cmd_sh.write(f'train_cmd="{kind} --mem 1G"\ndecode_cmd=$train_cmd\n')
        words = [*cluster.prefix, recipe / "run.sh", *SMALL_DEMO, "--stop-stage", "3"]
        with (recipe / "log").open("w") as log:
            running[recipe] = subprocess.Popen(words, stdout=log, stderr=log)
    for recipe, process in running.items():
        assert process.wait() == 0, (recipe / "log").read_text()
        steps("report", recipe / "exp")
        assert result_rows(recipe) == [row for row in result_rows(demo) if row["system"] == "clean+mono"]
    assert "Job " not in cluster.run("qstat") and cluster.run("squeue", "-h", "-t", "completed").count("steps-") > 20
