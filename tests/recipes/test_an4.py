import os
import shutil

import pytest
from helpers import SHARED, rows, steps, table
from recipe_runs import TINY_CONFORMER, best_hypotheses, copy_recipe, error_rates, run_recipe, sets_tuned_on_themselves

from steps_py.jobs.record import read_record

HEADLINE = "long-conformer+ties+multi+sat"
GMM_SYSTEMS = """
    clean+sat multi+sat clean+ess+sat multi+ess+sat clean+sat+mllr multi+sat+mllr clean+ess+sat+mllr multi+ess+sat+mllr
    clean+mel+adaptive+sat multi+mel+adaptive+sat multi+mel+adaptive+sat+retrain clean+mel+sat clean+mono multi+mono32
    multi+logmmse+mono32 multi+logmmse+mono32+retrain multi+logmmse+mono32+retrain+mllr
    multi+mel+adaptive+mono32 multi+mel+adaptive+mono32+retrain multi+mel+adaptive+mono32+retrain+mllr
"""
NETWORK_SYSTEMS = f"""
    conformer long-conformer long-conformer+ties long-conformer+multi+sat {HEADLINE}
    small-conformer-ce small-conformer-mmi
"""
ARRAY_SYSTEMS = f"""
    ch5+multi+sat delay-sum+multi+sat srp-mvdr+multi+sat mask-mvdr+multi+sat
    ch5+long-conformer ch5+long-conformer+ties mask-mvdr+long-conformer mask-mvdr+long-conformer+ties
    mask-mvdr+long-conformer+multi+sat mask-mvdr+{HEADLINE}
"""


@pytest.fixture(scope="module")
def ready_sets(tiny_digits, tmp_path_factory):
    sets = tmp_path_factory.mktemp("sets")
    for name in ("train_clean", "dev_clean", "test_clean"):
        (sets / name).symlink_to(tiny_digits / name)
    noise = ["--nj", 1, "--noise", "pink", "--snrs", 20]
    for source, name in (("train_clean", "train_noisy"), ("dev_clean", "dev_noisy"), ("test_clean", "test_unseen")):
        steps("add-noise", *noise, sets / source, sets / name)
    (sets / "test_seen").symlink_to("test_unseen")
    steps("combine-data", sets / "train_multi", sets / "train_clean", sets / "train_noisy")
    for part in ("dev", "test"):
        steps("subset-data", sets / f"{part}_clean", 3, sets / f"{part}_few")
        steps(
            "simulate-array", *noise, "--num-rooms", 1, "--max-t60", 0.2, sets / f"{part}_few", sets / f"array_{part}"
        )
    return sets


@pytest.fixture(scope="module")
def an4(ready_sets, digits_as_an4, tmp_path_factory):
    """Every stage, on synthetic digits. Of the test sets, only the array's and that of stage 8 are decoded."""
    recipe = copy_recipe("an4", tmp_path_factory.mktemp("recipe"))
    for name in ("conformer-laptop", "conformer-long"):
        (recipe / f"conf/nnet/{name}.conf").write_text(TINY_CONFORMER)
    sizes = ["--leaves", 160, "--gaussians", 300, "--exemplars", 400, "--epochs", 1, "--long-epochs", 30]
    run_recipe(recipe, "--sets", ready_sets, "--corpus", digits_as_an4, "--test-sets", "", *sizes)
    return recipe


def test_every_system_is_scored_with_weights_from_dev(an4):
    assert error_rates(an4, "dev_noisy").keys() == {*GMM_SYSTEMS.split(), *NETWORK_SYSTEMS.split()}
    assert error_rates(an4, "array_test").keys() == set(ARRAY_SYSTEMS.split())
    assert sets_tuned_on_themselves(an4) == {"dev_noisy", "array_dev"}
    breakdowns = rows(an4 / "exp/report/breakdowns.csv")
    assert {row["table"] for row in breakdowns} == {"utt2snr", "utt2noise"}


def test_the_systems_that_were_trained_on_what_they_decode_recognise_it(an4):
    rates = error_rates(an4, "dev_noisy")
    for system in GMM_SYSTEMS.split():
        if system.startswith("multi") and ("sat" in system or "retrain" in system):
            assert rates[system] < 30, system


def test_retraining_on_enhanced_speech_helps(an4):
    rates = error_rates(an4, "dev_noisy")
    unchanged = ["multi+logmmse+mono32", "multi+mel+adaptive+mono32"]
    assert sum(rates[f"{system}+retrain"] for system in unchanged) < sum(rates[system] for system in unchanged)


def test_the_small_networks_differ_in_their_objective(an4):
    for objective in ("ce", "mmi"):
        assert f"--objective {objective}" in " ".join(read_record(an4 / f"exp/small-conformer-{objective}").command)


@pytest.mark.parametrize(
    ("packed", "system", "set_name"),
    [("best", HEADLINE, "dev_noisy"), ("best_array", f"mask-mvdr+{HEADLINE}", "array_test")],
)
def test_the_headline_systems_recognise_and_transcribe_the_same(an4, packed, system, set_name):
    assert error_rates(an4, set_name)[system] < 40
    printed = steps("transcribe", "--nj", 1, an4 / "exp" / packed, an4 / "data" / set_name).splitlines()
    for key, words in table(best_hypotheses(an4 / "exp" / system / f"decode_{set_name}")).items():
        assert f"{key} {words}".split() in [line.split() for line in printed]


@pytest.fixture
def part_of_an4(tmp_path):
    source = SHARED / "data/an4"
    if not source.exists():
        pytest.skip("needs AN4 and noise in ../shared/data")
    corpus = tmp_path / "an4"
    (corpus / "etc").mkdir(parents=True)
    (corpus / "wav").symlink_to(source / "wav")
    for path in (source / "etc").iterdir():
        shutil.copyfile(path, corpus / "etc" / path.name)
    for part, count in (("train", 150), ("test", 13)):
        ids = corpus / f"etc/an4_{part}.fileids"
        ids.write_text("".join(ids.read_text().splitlines(keepends=True)[:count]))
    return corpus


def test_the_first_stages_on_real_speech_and_noise(part_of_an4, tmp_path):
    recipe = copy_recipe("an4", tmp_path / "recipe")
    inputs = ["--corpus", os.path.relpath(part_of_an4), "--noise", SHARED / "data/noise"]
    sizes = ["--leaves", 300, "--gaussians", 1200, "--test-sets", "test_clean,test_seen"]
    run_recipe(recipe, *inputs, *sizes, "--stop-stage", 3)
    assert error_rates(recipe, "test_clean")["clean+sat"] < 40
    in_noise = error_rates(recipe, "test_seen")
    assert in_noise["multi+sat"] < in_noise["clean+sat"]
