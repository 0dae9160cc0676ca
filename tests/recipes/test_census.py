import pytest
from packing import assert_packs_alike
from recipe_runs import copy_recipe, error_rates, run_recipe, sets_tuned_on_themselves


@pytest.fixture(scope="module")
def census(digits_as_an4, noises, tmp_path_factory):
    """Every stage, on synthetic digits. What it printed is in output.txt."""
    recipe = copy_recipe("census", tmp_path_factory.mktemp("recipe"))
    output = run_recipe(recipe, "--corpus", digits_as_an4, "--noise", noises, "--snrs", 10, "--draws", 1)
    (recipe / "output.txt").write_text(output)
    return recipe


def test_compensation_and_matched_training_help_in_white_noise(census):
    rates = error_rates(census, "test_white")
    assert rates.keys() == {"cmn", "cdcn", "vts", "vps", "matched-10dB"}
    for system in ("vts", "vps", "matched-10dB"):
        assert rates[system] < rates["cmn"], system
    assert sets_tuned_on_themselves(census) == {"dev_white", "dev_noisy"}


def test_model_compensation_helps(census):
    rates = error_rates(census, "test_seen")
    for system in ("model-pmc", "model-vts", "model-vps"):
        assert rates[system] < rates["cmn"], system


@pytest.mark.parametrize("system", ["cmn", "cdcn", "vts", "vps", "model-pmc", "model-vts", "model-vps"])
def test_each_system_packs_and_finds_the_same_words(census, system, tmp_path):
    assert_packs_alike(census / f"exp/{system}/decode_test_seen", census / "data/test_seen", tmp_path / "system")


def test_the_matched_system_packs_and_finds_the_same_words(census, tmp_path):
    decode = census / "exp/matched-10dB/decode_test_white"
    assert_packs_alike(decode, census / "data/matched/10/test_white", tmp_path / "system")


def test_the_table_and_the_figures(census):
    [row] = [line for line in (census / "output.txt").read_text().splitlines() if line.startswith("| VPS ")]
    assert f" {error_rates(census, 'test_white')['vps']:.1f} " in row
    for name in ("accuracy.png", "approximations.png"):
        assert (census / "exp/report" / name).stat().st_size > 10_000
