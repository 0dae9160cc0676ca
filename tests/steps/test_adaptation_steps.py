import numpy as np
import pytest
from helpers import refused, rows, steps, wer
from lattice_costs import acoustic_cost

from steps_py.kaldi.gmm_files import read_gaussians
from steps_py.kaldi.tables import read_scp
from steps_py.recognition.adaptation_options import AdaptOptions
from steps_py.recognition.mllr import Observations, make_regression_tree
from steps_py.steps.adaptation import observations, tasks


@pytest.fixture(scope="module")
def noisy(digits, tmp_path_factory):
    """A noise that the models do not know: a test set with its first pass, and a matched set with alignments."""
    root = tmp_path_factory.mktemp("noisy") / "JOB's é"
    for name, source in (("test", "test_clean"), ("matched", "train_clean")):
        steps("add-noise", "--noise", "white", "--snrs", 3, digits / source, root / name)
        steps("make-feats", "--use-energy=false", root / name)
    steps("decode", "--model-dir", digits / "mono", digits / "mono/graph", root / "test", root / "first")
    steps("align", root / "matched", digits / "lang", digits / "mono", root / "ali")
    return root


def test_our_mllr_means_are_kaldis(digits, noisy, tmp_path):
    model, scp = digits / "mono/final.mdl", {}
    make_regression_tree(tmp_path, model, 4, "1:2:3:4:5")
    for job in range(1, int((noisy / "ali/num_jobs").read_text()) + 1):
        (folder := tmp_path / str(job)).mkdir()
        observations.store_posteriors(folder, noisy / f"ali/ali.{job}.gz", True, 1)
        scp |= read_scp(folder / "post.scp", folder)
    observations.store_features(tmp_path, noisy / "matched", observations.ModelDir(digits / "mono").processing, None)
    owners = {"all": Observations(read_scp(tmp_path / "feats.scp", tmp_path), scp).of(sorted(scp))}
    means = []
    for estimator in ("own", "kaldi"):
        (folder := tmp_path / estimator).mkdir()
        options = AdaptOptions(estimator=estimator, min_frames=4000, prior_frames=0)
        assert (
            tasks.estimate(folder, model, digits / "lang/phones.txt", tmp_path / "regtree", owners, options)[
                "all"
            ].transforms
            > 1
        )
        means.append(np.load(folder / "all.npy"))
    old = read_gaussians(model)
    # Kaldi leaves a class alone if it has too few Gaussians for its equations; silence is such a class.
    moved = np.abs(means[1] - old.means).max(axis=1) > 1e-4
    assert moved.mean() > 0.7 and np.abs((means[0] - means[1]) * old.precisions**0.5)[moved].max() < 0.01


@pytest.mark.parametrize("method", ["mllr", "map", "mllr+map", "regtree-fmllr"])
def test_supervised_adaptation_to_an_environment(digits, noisy, tmp_path, method):
    options = ["--method", method, "--per", "utt2noise", "--adaptation-data", noisy / "matched"]
    if method != "map":
        options += ["--classes", 4]
    steps("adapt", *options, digits / "mono/graph", noisy / "test", noisy / "ali", tmp_path)
    assert wer(tmp_path) < 0.8 * wer(noisy / "first")
    assert [row["adapted_to"] for row in rows(tmp_path / "adaptation.tsv")] == ["white"]


def test_a_first_pass_serves_and_nothing_falls_back_quietly(digits, noisy, tmp_path):
    inputs = ["--model-dir", digits / "mono", digits / "mono/graph", noisy / "test", noisy / "first", tmp_path]
    steps("adapt", *inputs)
    assert wer(tmp_path) < wer(noisy / "first")
    assert all(float(row["gaussians_moved_percent"]) > 99 for row in rows(tmp_path / "adaptation.tsv"))
    assert "could adapt none" in refused("adapt", "--estimator", "kaldi", "--min-frames", 1e6, *inputs)
    others = ["--adaptation-data", noisy / "matched", digits / "mono/graph", noisy / "test", noisy / "ali", tmp_path]
    assert "pool them with --per" in refused("adapt", *others)


def test_sat_models_adapt_too(digits, tmp_path):
    inputs = [digits / "sat/graph", digits / "test", digits / "sat/decode_test", tmp_path]
    steps("adapt", "--method", "mllr+map", *inputs)
    assert acoustic_cost(tmp_path) < acoustic_cost(digits / "sat/decode_test") - 1.5
    assert wer(tmp_path) <= wer(digits / "sat/decode_test")


@pytest.mark.parametrize(("system", "two_streams"), [("mono", False), ("mono", True), ("sat", True)])
def test_retraining(digits, noisy, tmp_path, system, two_streams):
    steps("subset-data", digits / "train_clean", tmp_path / "clean")
    steps("make-feats", "--use-energy=false", tmp_path / "clean")
    parallel = ["--parallel", tmp_path / "clean"] * two_streams
    steps("retrain", *parallel, noisy / "matched", digits / "lang", digits / system, model := tmp_path / "model")
    steps("decode", digits / system / "graph", noisy / "test", model / "decode")
    assert wer(model / "decode") < 0.8 * wer(noisy / "first")
    assert np.array_equal(*(read_gaussians(one / "final.mdl").starts for one in (model, digits / system)))


def test_streams_that_are_not_parallel(digits, noisy, tmp_path):
    words = ["--parallel", digits / "test", noisy / "matched", digits / "lang", digits / "mono", tmp_path]
    assert "has no utterance for" in refused("retrain", *words)


def test_the_sweep(digits, noisy, tmp_path):
    inputs = [digits / "mono/graph", noisy / "test", noisy / "matched", noisy / "ali", noisy / "first", tmp_path]
    assert "cut to that" in steps("sweep-mllr", "--utterances", "14,500", "--classes", "1,8", *inputs)
    table = rows(tmp_path / "sweep.csv")
    assert [row["transforms"] for row in table][::2] == ["1", "1"] and float(table[-1]["wer"]) < wer(noisy / "first")
    assert float(table[-1]["held_out_gain"]) > float(table[0]["held_out_gain"]) > 0
    assert len({key.rpartition("-")[0] for key in (tmp_path / "order").read_text().split()[:14]}) == 14
