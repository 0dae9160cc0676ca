import shutil

import pytest
from helpers import ROOT, refused, steps, table, wer

from steps_py.kaldi.programs import query


@pytest.fixture(scope="module")
def bands(digits, tmp_path_factory):
    """Seven experts on three bands, and their posteriors in narrow-band noise."""
    root = tmp_path_factory.mktemp("bands") / "JOB's é"
    steps("subset-data", digits / "train", root / "train")
    for name in ("test", "levels"):
        steps("add-noise", "--noise", "narrow", "--snrs", 0, digits / "test", root / name)
    steps("make-feats", "--type", "cube-root", root / "levels")
    for name in ("train", "test"):
        steps("make-feats", "--type", "plp", "--sub-bands", 3, root / name)
    options = ["--config", ROOT / "conf/nnet/experts-laptop.conf", "--set", "streams=3", "--set", "width=64"]
    options += ["--nj", 1, "--epochs", 6, "--batch-frames", 1000]
    steps("train-nnet", *options, root / "train", digits / "lang", digits / "mono", root / "net")
    steps("make-graph", digits / "lang_test", root / "net", root / "net/graph")
    steps("forward", "--nj", 1, "--output", "posteriors", root / "net", root / "test", root / "post")
    return root


def combine(bands, out, *options):
    steps("combine", *options, bands / "test", bands / "net/graph", bands / "post", out)
    return wer(out)


def test_combining_bands_beats_the_expert_that_sees_the_noise(digits, bands, tmp_path):
    whole = combine(bands, tmp_path / "whole", "--method", "sum", "--experts", "1+2+3")
    steps("align", "--nj", 1, bands / "test", digits / "lang", bands / "net", tmp_path / "ali")
    weightings = {
        "snr": ["--levels", bands / "levels"],
        "learned": ["--learn-from", bands / "post", "--alignments", tmp_path / "ali"],
        "entropy": [],
    }
    for weights, options in weightings.items():
        assert combine(bands, tmp_path / weights, "--method", "full", "--weights", weights, *options) < whole
    assert combine(bands, tmp_path / "product", "--method", "product", "--experts", "1,3") < whole


@pytest.mark.parametrize("method", ["map", "rover", "mbr"])
def test_a_system_combined_with_itself_and_outvoting_another(digits, tmp_path, method):
    good, other = digits / "sat/decode_test", digits / "mono/decode_test"
    options = ["--alpha", 1] if method == "rover" else []
    start = ["combine", "--method", method, *options, digits / "test", digits / "lang_test"]
    if method == "map":
        assert "unlike features" in refused(*start, good, good, other, tmp_path)
        steps(*start, good, good, tmp_path)
    else:
        steps(*start, other, good, good, good, tmp_path)  # the worse system comes first, where it wins ties
    assert wer(tmp_path) <= wer(good) < wer(other)


def test_mismatches_are_named(digits, bands, tmp_path):
    start = ["combine", "--method", "sum", bands / "test", bands / "net/graph", bands / "post"]
    assert "same states" in refused(*start, bands / "levels", tmp_path)
    assert "is not among 1, 2, 1+2" in refused(*start, tmp_path, "--experts", "4")
    assert "other numbers of frames" in refused("paste-feats", bands / "test", bands / "post", tmp_path / "a")
    assert "do not both have" in refused("paste-feats", bands / "test", bands / "train", tmp_path / "a")
    assert "another model" in refused(*start[:4], digits / "mono/graph", bands / "post", tmp_path)
    shutil.copytree(digits / "lang_test", lang := tmp_path / "lang")
    (lang / "words.txt").write_text((lang / "words.txt").read_text().replace("NINE", "NEUN"))
    decodes = [digits / f"{name}/decode_test" for name in ("sat", "mono")]
    assert "another vocabulary" in refused("combine", digits / "test", lang, *decodes, tmp_path / "b")


def test_tandem_features_share_their_transform(bands, tmp_path):
    steps("make-tandem", "--dim", 9, bands / "post", tmp_path / "a")
    assert "up to date" in steps("make-tandem", "--dim", 9, bands / "post", tmp_path / "a")
    steps("make-tandem", "--klt-from", tmp_path / "a", "--nj", 1, bands / "post", tmp_path / "b")
    assert query("feat-to-dim", f"scp:{tmp_path}/b/feats.scp", "-").strip() == "9"
    assert len({query("copy-feats", f"scp:{tmp_path}/{name}/feats.scp", "ark,t:-") for name in "ab"}) == 1


@pytest.mark.parametrize(("rate", "width"), [(8000, 13 + 13 + 16 + 28), (16000, 13 + 13 + 16 + 36)])
def test_all_streams_lie_on_the_same_frames(digits, tmp_path, rate, width):
    kinds = {"plp": [], "rasta-plp": [], "jrasta-plp": ["--sub-bands", 4], "msg": []}
    for kind, options in kinds.items():
        steps("subset-data", digits / "dev", 3, tmp_path / kind)
        steps("make-feats", "--nj", 1, "--type", kind, "--sample-frequency", rate, *options, tmp_path / kind)
    steps("paste-feats", *(tmp_path / kind for kind in kinds), tmp_path / "all")
    assert table(tmp_path / "all/utt2num_frames") == table(tmp_path / "plp/utt2num_frames")
    assert query("feat-to-dim", f"scp:{tmp_path}/all/feats.scp", "-").strip() == str(width)
    assert "--num-mel-bins does not apply" in refused(
        "make-feats", "--type", "msg", "--num-mel-bins", 9, tmp_path / "msg"
    )


def test_missing_data_helps_a_spectral_model(digits, bands, tmp_path):
    steps("subset-data", digits / "train", data := tmp_path / "train")
    steps("make-feats", "--type", "cube-root", data)
    options = ["--cmvn-opts=--norm-means=false", "--delta-opts=--delta-order=1", 60, 200]
    steps("train-deltas", *options, data, digits / "lang", digits / "mono", model := tmp_path / "model")
    steps("make-graph", digits / "lang_test", model, model / "graph")
    steps("decode", model / "graph", bands / "levels", model / "plain")
    steps("adapt", "--method", "missing-data", model / "graph", bands / "levels", model / "smd")
    assert wer(model / "smd") < 0.7 * wer(model / "plain")
    assert "--type cube-root" in refused(
        "adapt", "--method", "missing-data", digits / "mono/graph", digits / "test", model / "x"
    )
