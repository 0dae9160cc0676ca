import json
import sys

import pytest
from helpers import command, refused, small_data, steps, write

from steps_py.cli.main import FAMILIES


def test_help_lists_every_command_without_heavy_imports():
    output = command(sys.executable, "-X", "importtime", "-m", "steps_py", "--help")
    assert all(f"  {name} " in output for names in FAMILIES.values() for name in names)
    assert not any(
        f"| {library}\n" in output.replace("  ", "") or f" {library}\n" in output
        for library in ("numpy", "rich", "numba")
    )


def test_options_follow_kaldis_habits_and_beat_the_config_file(tmp_path):
    data = small_data(tmp_path / "data", 1, 1)
    lines = [
        "\ufeff# comment",
        "--num_mel_bins=30  # more",
        "",
        "--use-energy=FALSE",
        "--num-ceps=20",
        "--high-freq=-400",
    ]
    write(tmp_path, conf="\r\n".join(lines))
    steps("make-feats", "--num_ceps", 15, "--config", tmp_path / "conf", "--snip-edges", "false", "--htk-compat", data)
    options = json.loads((data / ".steps/features.json").read_text())["options"]
    wanted = {
        "num_mel_bins": 30,
        "use_energy": False,
        "num_ceps": 15,
        "high_freq": -400,
        "snip_edges": False,
        "htk_compat": True,
    }
    assert {name: options[name] for name in wanted} == wanted


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train-sat", "data", "lang", "out"], "expected LEAVES GAUSSIANS"),
        (["train-sat", "x", "1", "a", "b", "c", "d"], "'x' is not a valid integer"),
        (["denoise", "--nj", "0", "a", "b"], "at least 1"),
        (["denoise", "--smoothing", "nan", "a", "b"], "not a valid number"),
        (["denoise", "--config", "conf", "a", "b"], "conf, line 1: `--bogus=1`"),
        (["denoise", "nowhere", "b"], "nowhere is missing"),
        (["recipe", "bogus", "b"], "Choose one of"),
        (["doctor", "--cmd", "bogus.pl"], "bogus.pl is not on PATH"),
    ],
)
def test_mistakes_are_named(tmp_path, words, message):
    assert message in refused(*words, cwd=write(tmp_path, conf="--bogus=1\n"))
    assert not (tmp_path / "b").exists()


def test_doctor_says_how_to_get_kaldi(tmp_path):
    assert "ok       Kaldi" in steps("doctor")
    bare = {"PATH": str(tmp_path), "STEPS_PY_KALDI": str(tmp_path), "KALDI_ROOT": ""}
    assert "steps-py install-kaldi" in refused("doctor", env=bare)


def test_a_finished_set_up_is_reused():
    assert "nothing to install" in steps("install-kaldi")
