import json

import numpy as np
import pytest
import soundfile
from helpers import refused, rows, small_data, steps, warble, wer


@pytest.fixture(scope="module")
def clean(digits, tmp_path_factory):
    """A prior, monophones with and without CMN, all from clean speech; and that speech in noise.

    On the few unseen voices of `digits`, these small models make 12% errors without any noise. No compensation can
    mend those, and they would hide what it does mend.
    """
    root = tmp_path_factory.mktemp("clean")
    steps("subset-data", digits / "train_clean", root / "train")
    steps("add-noise", "--noise", "white", "--snrs", 10, digits / "train_clean", root / "noisy")
    for name in ("train", "noisy"):
        steps("make-feats", "--use-energy=false", root / name)
    steps("train-prior", "--num-gauss", 64, root / "train", root / "prior")
    for name, flags in (("cmn", ""), ("plain", "--norm-means=false")):
        steps("train-mono", "--totgauss", 300, "--cmvn-opts", flags, root / "train", digits / "lang", root / name)
        steps("make-graph", digits / "lang_test", root / name, root / name / "graph")
        steps("decode", "--lattice-beam", 2, root / name / "graph", root / "noisy", root / name / "decode")
    return root


@pytest.mark.parametrize("method", [["vps"], ["vts"], ["vts", "--order", 0], ["cdcn"]])
def test_feature_compensation_lowers_the_error_rate(clean, tmp_path, method):
    steps("compensate", "--method", *method, clean / "prior", clean / "noisy", data := tmp_path / "data")
    steps("validate-data", data)
    steps("decode", "--lattice-beam", 2, "--model-dir", clean / "cmn", clean / "cmn/graph", data, tmp_path / "decode")
    assert wer(tmp_path / "decode") < 0.8 * wer(clean / "cmn/decode")
    [first, *_] = json.loads((tmp_path / "decode/chain.json").read_text())["feature_stages"]
    assert (tmp_path / "decode" / first["files"]["prior"]).samefile(clean / "prior/final.dubm")


@pytest.mark.parametrize("method", [["vts"], ["vts", "--moments", "vps"], ["pmc"]])
def test_model_compensation_lowers_the_error_rate(clean, tmp_path, method):
    steps(
        "adapt", "--method", *method, "--model-dir", clean / "plain", clean / "plain/graph", clean / "noisy", tmp_path
    )
    assert wer(tmp_path) < 0.5 * wer(clean / "plain/decode")


@pytest.mark.parametrize("features", [["--type", "fbank"], ["--use-energy=false", "--num-ceps", 20]])
def test_silence_and_short_utterances_whatever_the_jobs(tmp_path, features):
    data = small_data(tmp_path / "data")
    soundfile.write(data / "s0-u0.wav", np.zeros(8000), 16000)
    soundfile.write(data / "s0-u1.wav", warble(0.2), 16000)
    steps("make-feats", "--dither", 0, *features, data)
    steps("train-prior", "--num-gauss", 4, data, tmp_path / "prior")
    for nj in (1, 3):
        steps("compensate", "--nj", nj, tmp_path / "prior", data, tmp_path / str(nj))
    assert rows(tmp_path / "1/diagnostics.tsv") == rows(tmp_path / "3/diagnostics.tsv")
    assert all(np.isfinite(float(row["log_likelihood_per_frame"])) for row in rows(tmp_path / "1/diagnostics.tsv"))


def test_what_does_not_fit_is_refused_with_the_reason(clean, digits, tmp_path):
    data, out = small_data(tmp_path / "data"), tmp_path / "out"
    steps("make-feats", data)
    assert "--use-energy=false" in refused("compensate", clean / "prior", data, out)
    steps("make-feats", "--use-energy=false", "--num-mel-bins", 30, data)
    assert "--num-mel-bins 30 against 23" in refused("compensate", clean / "prior", data, out)
    assert "too few for 256" in refused("train-prior", data, out)
    for model, reason in ((clean / "cmn", "mean-normalised"), (digits / "sat", "LDA or fMLLR")):
        assert reason in refused(
            "adapt", "--method", "vts", "--model-dir", model, model / "graph", clean / "noisy", out
        )
