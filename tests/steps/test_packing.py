"""Everything that decodes also packs and transcribes. The recipes' tests do the same for their own systems."""

import re
import shutil

import numpy as np
import pytest
import soundfile
from helpers import ROOT, refused, steps, table, wer, write
from packing import assert_packs_alike, hypotheses

import steps_py

ONE_JOB = ("--nj", 1)


@pytest.fixture(scope="module")
def data(digits, tmp_path_factory):
    """Two speakers, with statistics of their own."""
    folder = tmp_path_factory.mktemp("packing") / "data"
    steps("subset-data", "--drop-features", "--per-spk", digits / "dev", 5, folder)
    steps("make-feats", *ONE_JOB, "--use-energy=false", folder)
    return folder


def decode(digits, model, data, out, *options):
    steps("decode", *ONE_JOB, *options, "--model-dir", digits / model, digits / model / "graph", data, out)
    return out


def test_rescored_lattices(digits, data, tmp_path):
    text = (
        write(tmp_path, sentences="ONE ONE ONE\n" * 300 + "ZERO OH TWO THREE FOUR FIVE SIX SEVEN EIGHT NINE\n")
        / "sentences"
    )
    steps("format-lm", *ONE_JOB, "--text", text, digits / "lang", tmp_path / "lang")
    first = decode(digits, "mono", data, tmp_path / "first", "--lattice-beam", 20, "--beam", 25)
    weights = ["--min-lmwt", 100, "--max-lmwt", 100]
    steps("rescore", *ONE_JOB, *weights, digits / "lang_test", tmp_path / "lang", data, first, tmp_path / "second")
    assert hypotheses(tmp_path / "second") != hypotheses(first)
    assert_packs_alike(tmp_path / "second", data, tmp_path / "system")


@pytest.mark.parametrize(("model", "method"), [("mono", "regtree-fmllr"), ("sat", "mllr+map")])
def test_supervised_adaptation(digits, data, tmp_path, model, method):
    steps("align", *ONE_JOB, data, digits / "lang", digits / model, tmp_path / "ali")
    options = ["--method", method, "--min-frames", 500, "--classes", 2]
    steps("adapt", *ONE_JOB, *options, digits / model / "graph", data, tmp_path / "ali", tmp_path / "decode")
    assert_packs_alike(tmp_path / "decode", data, tmp_path / "system")
    assert list(tmp_path.glob("system/*-adapted/*"))
    # Speakers that the transcripts did not have get the plain model.
    plain = hypotheses(digits / model / "decode_test", weights_of=tmp_path / "decode")
    assert steps_py.System(tmp_path / "system").transcribe(digits / "test") == plain


def test_a_network_on_fmllr_features_and_a_gmm_with_the_same_transforms(digits, data, tmp_path):
    sat = decode(digits, "sat", data, tmp_path / "sat")
    again = decode(digits, "sat", data, tmp_path / "again", "--transform-dir", sat)
    assert (again / "lat.1.gz").read_bytes() == (sat / "lat.1.gz").read_bytes() and not (
        again / "log/fmllr.log"
    ).exists()

    network = ["--network", "dnn", "--set", "width=64", "--set", "layers=1", "--epochs", 2, "--fmllr", "true"]
    steps("train-nnet", *ONE_JOB, *network, digits / "train", digits / "lang", digits / "sat", tmp_path / "dnn")
    steps("make-graph", digits / "lang_test", tmp_path / "dnn", tmp_path / "dnn/graph")
    steps("decode", *ONE_JOB, "--transform-dir", sat, tmp_path / "dnn/graph", data, tmp_path / "dnn/decode")
    assert_packs_alike(tmp_path / "dnn/decode", data, tmp_path / "system")


def test_a_chosen_channel_and_dither(digits, data, tmp_path):
    audio = table(data / "wav.scp")
    stereo = tmp_path / "stereo"
    steps("subset-data", "--drop-features", data, stereo)
    for key, other in zip(audio, reversed(audio.values()), strict=True):
        samples = soundfile.read(audio[key])[0]
        soundfile.write(
            tmp_path / f"{key}.wav", np.stack([np.resize(soundfile.read(other)[0], len(samples)), samples], 1), 16000
        )
    write(stereo, wav_scp="".join(f"{key} {tmp_path / key}.wav\n" for key in audio))
    steps("make-feats", *ONE_JOB, "--use-energy=false", "--channel", 1, "--dither", 30, stereo)
    assert wer(decode(digits, "mono", stereo, tmp_path / "decode")) < 30
    assert_packs_alike(tmp_path / "decode", stereo, tmp_path / "system")


def test_the_manuals_scorer_from_outside_the_package(digits, data, tmp_path, monkeypatch):
    page = (ROOT / "docs/recognition.md").read_text()
    [code] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    [chain] = re.findall(r"```json\n(.*?)```", page, re.DOTALL)
    write(tmp_path, **{"my_scorers.py": code})
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    model = tmp_path / "model"
    shutil.copytree(digits / "mono", model, ignore=shutil.ignore_patterns("decode_*", ".steps"))
    (model / "chain.json").write_text(chain)

    steps("decode", *ONE_JOB, model / "graph", data, model / "decode")
    plain = decode(digits, "mono", data, tmp_path / "plain")
    assert wer(model / "decode") < 30 and (model / "decode/lat.1.gz").read_bytes() != (plain / "lat.1.gz").read_bytes()
    assert_packs_alike(model / "decode", data, tmp_path / "system")

    write(tmp_path, **{"my_scorers.py": code + "\nEDITED = True\n"})
    assert "the model in" in refused("pack", model / "decode", tmp_path / "stale")
    (model / "chain.json").write_text(chain.replace("my_scorers:BestGaussian", "os:system"))
    assert "no module:Class of yours" in refused("decode", *ONE_JOB, model / "graph", data, model / "other")


def test_features_of_another_tool_are_not_packed(digits, data, tmp_path):
    steps("subset-data", data, tmp_path / "data")
    [archive] = {entry.rpartition(":")[0] for entry in table(data / "feats.scp").values()}
    shutil.copyfile(archive, tmp_path / "raw.ark")
    write(tmp_path / "data", feats_scp=(data / "feats.scp").read_text().replace(archive, str(tmp_path / "raw.ark")))
    assert "another tool made" in refused(
        "pack", decode(digits, "mono", tmp_path / "data", tmp_path / "d"), tmp_path / "s"
    )
