import pytest
from helpers import rows, steps
from packing import assert_packs_alike
from recipe_runs import copy_recipe, error_rates, run_recipe, sets_tuned_on_themselves

SYSTEMS = """
    fullband fullband-jrasta mb mb-jrasta mb-sum acmb acmb-jrasta acmb-approximated acmb-entropy acmb-snr acmb-learned
    plp rasta msg plp+rasta plp+msg rasta+msg concatenation acms acms-entropy acms-map acms-rover acms-mbr
    monophones words units-map tandem tandem-rasta mst nbt spectral-gmm smd
"""
# Small batches, so that a few epochs on a minute of speech make enough updates.
TINY_EXPERTS = """
--network=experts
--set=width=48
--set=context=4
--set=subsampling=3
--batch-frames=500
--learning-rate=0.005
--decoding-scale=2.5
"""


@pytest.fixture(scope="module")
def multistream(tiny_digits, tiny_lang, tmp_path_factory):
    """Every stage, on synthetic digits as the user's own data."""
    base = tmp_path_factory.mktemp("multistream")
    steps("subset-data", tiny_digits / "test_clean", 3, base / "test")
    recipe = copy_recipe("multistream", base / "recipe")
    (recipe / "conf/nnet/experts-laptop.conf").write_text(TINY_EXPERTS)
    data = ["--train-data", tiny_digits / "train_clean", "--dev-data", tiny_digits / "dev_clean"]
    data += ["--test-data", base / "test", "--lang", tiny_lang]
    run_recipe(recipe, *data, "--dev-utterances", 2, "--epochs", 6)
    return recipe


def test_every_system_is_scored_with_weights_from_dev(multistream):
    assert error_rates(multistream, "test").keys() == set(SYSTEMS.split())
    assert sets_tuned_on_themselves(multistream) == {"dev"}


def test_every_system_recognises_clean_speech(multistream):
    clean = {row["system"]: float(row["Clean"]) for row in rows(multistream / "exp/report/conditions.csv")}
    assert {system: rate for system, rate in clean.items() if rate > 70} == {}


@pytest.mark.parametrize("system", SYSTEMS.split())
def test_each_system_packs_and_finds_the_same_words(multistream, system, tmp_path):
    assert_packs_alike(multistream / f"exp/{system}/decode_test", multistream / "data/test", tmp_path / "system")


def test_the_conditions_add_up_to_the_whole_set(multistream):
    """Each condition has the same words."""
    overall = error_rates(multistream, "test")
    for row in rows(multistream / "exp/report/conditions.csv"):
        parts = [float(row[condition]) for condition in ("SNBand", "DNBand", "WBand", "Clean")]
        assert sum(parts) / 4 == pytest.approx(overall[row["system"]], abs=0.1)


def test_the_surveys_table_has_no_sign_for_noise_that_was_not_given(multistream):
    signs = {row["system"]: row for row in rows(multistream / "exp/report/signs.csv")}
    assert list(signs) == ["MB", "ACMB", "MST", "NBT", "ACMS"]
    assert signs["MST"]["NoMat"] == "? (0)"
    assert signs["MB"]["Clean"] in ("+ (-)", "0 (-)", "- (-)")
