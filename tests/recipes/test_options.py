"""The options of a run.sh. Each of these ends before any step runs."""

import pytest
from helpers import ROOT, command

RECIPES = sorted(path.parent.name for path in ROOT.glob("egs/*/run.sh"))


@pytest.mark.parametrize("name", RECIPES)
def test_help_has_every_option_and_stage(name):
    run = ROOT / "egs" / name / "run.sh"
    printed = command(run, "--help")
    options_part = run.read_text().partition(". ./path.sh")[0]
    for line in options_part.splitlines():
        if "  # " in line:
            assert f"  --{line.partition('=')[0].replace('_', '-')} " in printed
    assert "  --stop-stage " in printed
    assert "\n  1  " in printed
    assert "\n  20  results" in printed


@pytest.mark.parametrize(
    ("name", "words", "message"),
    [
        ("demo", ["--bogus", "1"], "no option --bogus"),
        ("demo", ["--voices"], "--voices needs a value"),
        ("demo", ["--stage", "$(exit 7)"], "whole number, not $(exit 7)"),
        ("demo", ["--stage", "5", "--stop-stage", "4"], "no stage from --stage 5 to --stop-stage 4"),
        ("template", ["--letters", "no"], "--letters takes true or false, not no"),
        ("speecon", ["--cmn=0"], "--cmn takes true or false, not 0"),
        ("chime3", ["--networks", "large"], "--networks takes laptop or paper, not large"),
        ("an4", ["--corpus", "nowhere"], "--corpus nowhere does not exist"),
        ("pacrnn", ["--systems", "dnn,lsmt"], "there is no lsmt"),
    ],
)
def test_mistakes_are_refused_by_name(name, words, message):
    assert message in command(ROOT / "egs" / name / "run.sh", *words, ok=False)


@pytest.mark.parametrize("value", ["False", "FALSE", "True", "true"])
def test_truth_values_count_in_any_case(value):
    script = '. ../../local/common/recipe.sh; parse_options "$PWD" --letters "$0"; echo "$letters"'
    assert command("bash", "-c", script, value, cwd=ROOT / "egs/template").strip() == value.lower()
