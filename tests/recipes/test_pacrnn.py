from helpers import command, rows, steps


def test_the_recipe_on_own_data_directories(digits, tmp_path):
    steps("recipe", "pacrnn", recipe := tmp_path / "my recipe")
    for name, count in (("train", 40), ("dev", 6), ("test", 14)):
        steps("subset-data", digits / name, count, tmp_path / name)
    data = [word for name in ("train", "dev", "test") for word in (f"--{name}-data", tmp_path / name)]
    small = ["--leaves", 100, "--parameters", 60000, "--epochs", 2, "--seeds", 2, "--systems", "pacrnn-dnn+mask"]
    command(recipe / "run.sh", *data, "--lang", digits / "lang_test", *small)
    [row] = rows(recipe / "exp/report/seeds.csv")
    assert row["system"] == "pacrnn-dnn+mask" and "±" in row["test_talker PER"]
    assert abs(int(row["parameters"].replace(",", "")) - 60000) < 5000
