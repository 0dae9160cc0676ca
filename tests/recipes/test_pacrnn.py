from helpers import rows, steps
from recipe_runs import copy_recipe, run_recipe


def test_the_recipe_on_own_data_directories(tiny_digits, tiny_lang, tmp_path):
    recipe = copy_recipe("pacrnn", tmp_path / "my recipe")
    for name in ("dev", "test"):
        steps("subset-data", tiny_digits / f"{name}_clean", 2, tmp_path / name)
    # The competing talker must be another speaker.
    steps("combine-data", tmp_path / "two speakers", tmp_path / "dev", tmp_path / "test")
    data = ["--train-data", tiny_digits / "train_clean", "--dev-data", tmp_path / "dev"]
    data += ["--test-data", tmp_path / "two speakers", "--lang", tiny_lang]
    small = ["--leaves", 100, "--parameters", 60000, "--epochs", 1, "--seeds", 2, "--systems", "pacrnn-dnn+mask"]
    run_recipe(recipe, *data, *small)
    [row] = rows(recipe / "exp/report/seeds.csv")
    assert row["system"] == "pacrnn-dnn+mask"
    assert "±" in row["test_talker PER"]
    assert abs(int(row["parameters"].replace(",", "")) - 60000) < 5000
