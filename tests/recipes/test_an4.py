import os
import shutil

import pytest
from helpers import SHARED, command, rows, steps, write


@pytest.fixture(scope="module")
def small_an4(tmp_path_factory):
    if not (source := SHARED / "data/an4").exists():
        pytest.skip("needs AN4 and noise in ../shared/data")
    corpus = write(tmp_path_factory.mktemp("an4") / "etc").parent
    (corpus / "wav").symlink_to(source / "wav")
    for path in (source / "etc").iterdir():
        shutil.copyfile(path, corpus / "etc" / path.name)
    for part, count in (("train", 200), ("test", 13)):
        ids = corpus / f"etc/an4_{part}.fileids"
        ids.write_text("".join(ids.read_text().splitlines(keepends=True)[:count]))
    return corpus


def test_a_small_an4_recipe_on_real_speech_and_noise(tmp_path, small_an4):
    steps("recipe", "an4", recipe := tmp_path / "recipe")
    words = [
        "--corpus",
        os.path.relpath(small_an4),
        "--noise",
        SHARED / "data/noise",
        "--leaves",
        300,
        "--gaussians",
        1200,
    ]
    command(recipe / "run.sh", *words, "--stop-stage", 3)
    command(recipe / "run.sh", "--stage", 20)
    rates = {(row["system"], row["set"]): float(row["wer"]) for row in rows(recipe / "exp/report/results.csv")}
    assert rates["clean+sat", "test_clean"] < 40 and rates["multi+sat", "test_seen"] < rates["clean+sat", "test_seen"]


def test_a_small_census_recipe(tmp_path, small_an4):
    steps("recipe", "census", tmp_path)
    options = ["--corpus", small_an4, "--noise", SHARED / "data/noise", "--snrs", 10, "--draws", 1]
    command(tmp_path / "run.sh", *options, "--stop-stage", 3)
    assert "| VPS " in command(tmp_path / "run.sh", "--stage", 20)
    rates = {
        row["system"]: float(row["wer"])
        for row in rows(tmp_path / "exp/report/results.csv")
        if row["set"] == "test_white"
    }
    assert rates["vps"] < rates["cmn"] and (tmp_path / "exp/report/accuracy.png").stat().st_size > 10_000
