import gzip

import numpy as np
import pytest
from helpers import command, steps, table

from steps_py.algorithms.gmm import StateScorer
from steps_py.kaldi.binary import read_matrices, write_matrix
from steps_py.kaldi.gmm_files import read_gaussians


@pytest.mark.parametrize("model", ["mono", "deltas"])
def test_state_likelihoods_are_kaldis(digits, tmp_path, model):
    frames = np.random.default_rng(0).normal(0, 5, (333, 39)).astype(np.float32)
    with (tmp_path / "frames").open("wb") as stream:
        write_matrix(stream, "u", len(frames), [frames[:100], frames[100:]])
    command("gmm-compute-likes", digits / model / "final.mdl", "ark:frames", "ark:likes", cwd=tmp_path)
    with (tmp_path / "likes").open("rb") as stream:
        [(_, theirs)] = read_matrices(stream)
    ours = np.concatenate(list(StateScorer(read_gaussians(digits / model / "final.mdl")).blocks(frames)))
    np.testing.assert_allclose(ours, theirs, rtol=1e-4)


def test_adapted_means_score_as_in_kaldis_own_mllr_decoder(digits, tmp_path):
    model, data, out = digits / "mono", digits / "dev", tmp_path / "mllr"
    options = ["--nj", 1, "--estimator", "kaldi", "--classes", 3, "--min-frames", 400]
    steps("adapt", *options, model / "graph", data, model / "decode_dev", out)
    for name, archives in (("lat.ark", out.glob("lat.*.gz")), ("first.ark", sorted(model.glob("decode_dev/lat.*.gz")))):
        (tmp_path / name).write_bytes(gzip.decompress(b"".join(path.read_bytes() for path in archives)))
    estimate = ["gmm-est-regtree-mllr", f"--spk2utt=ark:{data}/spk2utt", "--mllr-min-count=400", model / "final.mdl"]
    speakers = f"--utt2spk=ark:{data}/utt2spk"
    for words in (
        ["apply-cmvn", speakers, f"scp:{data}/cmvn.scp", f"scp:{data}/feats.scp", "ark:cmvn.ark"],
        ["add-deltas", "ark:cmvn.ark", "ark:feats.ark"],
        ["lattice-to-post", "--acoustic-scale=0.083333", "ark:first.ark", "ark:post.ark"],
        [*estimate, "ark:feats.ark", "ark:post.ark", out / "regtree", "ark:mllr.ark"],
        ["fstconvert", "--fst_type=vector", model / "graph/HCLG.fst", "vector.fst"],
        ["lattice-best-path", "--acoustic-scale=0.083333", "ark:lat.ark", "ark,t:ours", "ark,t:our_states"],
    ):
        command(*words, cwd=tmp_path)
    inputs = [model / "final.mdl", "vector.fst", out / "regtree", "ark:feats.ark", "ark:mllr.ark"]
    outputs = ["ark,t:theirs", "ark,t:their_states"]
    command("gmm-decode-faster-regtree-mllr", speakers, "--acoustic-scale=0.083333", *inputs, *outputs, cwd=tmp_path)
    assert table(tmp_path / "ours") == table(tmp_path / "theirs")
    ours, theirs = (
        np.array(" ".join(table(tmp_path / name).values()).split()) for name in ("our_states", "their_states")
    )
    assert (ours == theirs).mean() > 0.999
