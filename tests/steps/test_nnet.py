import json
import pickle
import re
import shutil
import subprocess

import numpy as np
import pytest
from helpers import ROOT, STEPS, refused, rows, steps, table, wait_until, wer

from steps_py.cli.nnet import train as train_command
from steps_py.kaldi.binary import read_matrices
from steps_py.kaldi.network_files import NetworkDescription
from steps_py.kaldi.programs import Pipeline
from steps_py.recognition.scorers.stored_model import build_model
from steps_py.steps.nnet.options import NetworkOptions

SMALL = ["--network", "dnn", "--set", "width=96", "--set", "layers=2", "--set", "subsampling=3", "--batch-frames", 1200]


@pytest.fixture(scope="module")
def fbank(digits, tmp_path_factory):
    root = tmp_path_factory.mktemp("fbank") / "JOB's é"
    for name in ("train", "test"):
        steps("subset-data", digits / name, root / name)
        steps("make-feats", "--type", "fbank", root / name)
    return root


def decode(digits, model, data, *options, env=None):
    steps("make-graph", digits / "lang_test", model, model / "graph")
    steps("decode", "--nj", 1, *options, model / "graph", data, model / "decode", env=env)
    return wer(model / "decode")


@pytest.fixture(scope="module")
def trained(digits, fbank):
    """Two processes, MMI and a realignment."""
    options = [*SMALL, "--objective", "mmi", "--epochs", 8, "--realign-epochs", 4, "--processes", 2, "--nj", 3]
    steps("train-nnet", *options, fbank / "train", digits / "lang", digits / "deltas", fbank / "dnn")
    return fbank / "dnn"


def test_a_network_learns_and_decodes(digits, fbank, trained):
    curve = rows(trained / "learning_curve.tsv")
    assert len(curve) == 8 and float(curve[-1]["held_out_loss"]) < 0.6 * float(curve[0]["held_out_loss"])
    assert decode(digits, trained, fbank / "test") < 15
    assert "differ" in refused("decode", trained / "graph", digits / "test", trained / "mfcc")
    assert "works on GMMs" in refused("adapt", trained / "graph", fbank / "test", trained / "decode", fbank / "x")


def test_forward_writes_posteriors(fbank, trained, tmp_path):
    steps("forward", "--nj", 1, "--output", "posteriors", trained, fbank / "test", tmp_path)
    with Pipeline(["copy-feats", f"scp:{tmp_path}/feats.scp", "ark:-"], stdout=subprocess.PIPE) as archive:
        posteriors = dict(read_matrices(archive.stdout))
    assert {key: len(x) for key, x in posteriors.items()} == {
        key: -(-int(frames) // 3) for key, frames in table(fbank / "test/utt2num_frames").items()
    }
    np.testing.assert_allclose(np.concatenate(list(posteriors.values())).sum(axis=1), 1, atol=1e-4)


def test_a_networks_alignments_train_the_next(digits, fbank, trained, tmp_path):
    steps("align", "--nj", 1, fbank / "train", digits / "lang", trained, tmp_path / "ali")
    inputs = [fbank / "train", digits / "lang", tmp_path / "ali", tmp_path / "next"]
    steps("train-nnet", "--nj", 1, *SMALL, "--init", trained, "--epochs", 1, *inputs)
    assert float(rows(tmp_path / "next/learning_curve.tsv")[0]["held_out_accuracy"]) > 0.7


def test_every_target_and_augmentation_with_an_exact_resume(digits, fbank, tmp_path):
    steps("subset-data", fbank / "train", 24, tmp_path / "data")
    words = [
        *("train-nnet", "--nj", 1, "--config", ROOT / "conf/nnet/pacrnn-lstm-laptop.conf", "--parameters", 40000),
        *("--auxiliary", "next-phone,speaker,noise,channel,noise-level,rate,mask,clean", "--set", "bases=2"),
        *("--noise", "white,hum", "--speed", 0.1, "--warp", 0.1, "--reverb-share", 0.5, "--microphone-share", 0.5),
        *("--masking", 1, "--splice", 0.2, "--epochs", 6, "--batch-frames", 1500, "--checkpoint-seconds", 0),
        *(tmp_path / "data", digits / "lang", digits / "mono"),
    ]
    steps(*words, tmp_path / "whole")
    with subprocess.Popen([*STEPS, *map(str, words), tmp_path / "broken"], stderr=subprocess.DEVNULL) as process:
        log = tmp_path / "broken/log/train.6.log"
        wait_until(lambda: log.exists() and "finished epoch" in log.read_text(), 100)
        process.kill()
    assert not (tmp_path / "broken/final.mdl").exists()
    steps(*words, tmp_path / "broken")
    assert "resuming at step" in log.read_text()
    whole, resumed = (np.load(tmp_path / name / "nnet.npz") for name in ("whole", "broken"))
    assert all(np.array_equal(whole[name], resumed[name]) for name in whole)
    description = json.loads((tmp_path / "whole/nnet.json").read_text())
    assert len(description["heads"]) == 8 and description["parameters"] == pytest.approx(40000, rel=0.15)


def test_the_network_of_the_manual_on_fmllr_features(digits, tmp_path):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/networks.md").read_text(), re.DOTALL)
    (tmp_path / "my_networks.py").write_text(code)
    (tmp_path / "my.conf").write_bytes(b"\xef\xbb\xbf--network=my_networks:Gru\r\n\r\n--set=width=48\r\n--bptt=20\r\n")
    words = ["--nj", 1, "--config", tmp_path / "my.conf", "--fmllr", "--epochs", 4, "--batch-frames", 1000]
    words += ["--learning-rate", 0.01, digits / "train", digits / "lang", digits / "sat", model := tmp_path / "model"]
    steps("train-nnet", *words, env=(env := {"PYTHONPATH": str(tmp_path)}))
    assert decode(digits, model, digits / "test", "--transform-dir", digits / "sat/decode_test", env=env) < 25
    assert "--transform-dir" in refused("decode", model / "graph", digits / "test", tmp_path / "model/other")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_model_files_run_no_code(fbank, trained, tmp_path):
    shutil.copytree(trained, model := tmp_path / "model")
    (model / "nnet.npz").write_bytes(pickle.dumps(Trap(tmp_path / "ran")))
    assert "nnet.npz is damaged" in refused("forward", "--nj", 1, model, fbank / "test", tmp_path / "out")
    description = json.loads((model / "nnet.json").read_text())
    (model / "nnet.json").write_text(json.dumps(description | {"network": "builtins:open"}))
    assert "no module:Class of yours" in refused("forward", "--nj", 1, model, fbank / "test", tmp_path / "out")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--auxiliary", "mask"], "mask has no labels"),
        (["--auxiliary", "age"], "none of next-phone"),
        (["--speed", 0.1], "needs plain log filter banks"),
        (["--set", "depth=3"], "unexpected keyword argument 'depth'"),
    ],
)
def test_clear_refusals(digits, tmp_path, options, message):
    assert message in refused(
        "train-nnet", "--nj", 1, *options, digits / "train", digits / "lang", digits / "mono", tmp_path
    )


@pytest.mark.parametrize("config", sorted((ROOT / "conf/nnet").glob("*.conf")), ids=lambda path: path.stem)
def test_each_shipped_configuration_builds(config):
    given = train_command.make_context("train-nnet", ["--config", str(config)]).params
    options = NetworkOptions(given["network"], given["set"], auxiliary=given["auxiliary"])
    description = NetworkDescription(options.network, options.arguments, 40, 500, True, {}, False)
    count = sum(parameter.numel() for parameter in build_model(description).parameters())
    assert count > 4e6 if config.stem.endswith("paper") else count < 3e6
