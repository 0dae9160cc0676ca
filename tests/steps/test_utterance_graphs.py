import re
import shutil

import numpy as np
import pytest
from helpers import refused, steps, table, wer
from lattice_costs import acoustic_cost

from steps_py.kaldi.programs import gunzipped, output_of


def second_pass(digits, first, model, out, *options, data="dev"):
    steps("make-graph", *options, "--lattices", first, digits / "lang", digits / model, out / "graph")
    steps("decode", "--nj", 3, "--model-dir", digits / model, out / "graph", digits / data, out / "decode")
    return out / "decode"


def best_words(decode):
    weight, penalty = re.findall(r"wer_(\d+)_([\d.]+)", (decode / "scoring_kaldi/best_wer").read_text())[0]
    found = table(decode / f"scoring_kaldi/penalty_{penalty}/{weight}.txt")
    return {key: words.strip() for key, words in found.items()}


@pytest.fixture(scope="module")
def both(digits, tmp_path_factory):
    return second_pass(digits, digits / "mono/decode_dev", "sat", tmp_path_factory.mktemp("both") / "JOB's é")


def test_a_narrow_beam_leaves_the_first_systems_words(digits, tmp_path):
    decode = second_pass(digits, digits / "mono/decode_dev", "sat", tmp_path, "--lattice-beam", 0.01)
    assert best_words(decode) == best_words(digits / "mono/decode_dev")


def test_the_first_systems_scores_become_the_graph_costs(digits, tmp_path):
    first = digits / "mono/decode_dev"
    weight, penalty = map(float, re.findall(r"wer_(\d+)_([\d.]+)", (first / "scoring_kaldi/best_wer").read_text())[0])

    def paths(decode):
        archives = gunzipped(*sorted(decode.glob("lat.*.gz")))
        outputs = [f"ark,t:{tmp_path / name}" for name in ("words", "graph", "acoustic")]
        output_of(
            ["lattice-to-nbest", "--n=3", "--acoustic-scale=0.1", f"ark:{archives}", "ark:-"],
            ["nbest-to-linear", "ark:-", "ark:/dev/null", *outputs],
        )
        words, graph, acoustic = (table(tmp_path / name) for name in ("words", "graph", "acoustic"))
        return {(key.rpartition("-")[0], words[key]): (float(graph[key]), float(acoustic[key])) for key in words}

    # Without transition costs, only the lexicon's cost of a word's border is added.
    scales = ["--transition-scale", 0, "--self-loop-scale", 0]
    before, after = paths(first), paths(second_pass(digits, first, "mono", tmp_path / "2", *scales))
    totals = {path: g + a / weight + penalty * len(path[1].split()) for path, (g, a) in before.items()}
    best = {key: min(total for (other, _), total in totals.items() if other == key) for key, _ in totals}
    shared = sorted(before.keys() & after.keys())
    expected = [totals[path] - best[path[0]] + np.log(2) * (len(path[1].split()) + 1) for path in shared]
    assert len(shared) > len(best)
    np.testing.assert_allclose([after[path][0] for path in shared], expected, atol=0.05)


def test_adaptation_and_packing_work_on_top(digits, both, tmp_path):
    assert wer(both) < wer(digits / "mono/decode_dev")
    graph, inputs = both.parent / "graph", [digits / "dev", both]
    for method in ("regtree-fmllr", "mllr"):
        steps("adapt", "--method", method, "--model-dir", digits / "sat", graph, *inputs, tmp_path / method)
        assert acoustic_cost(tmp_path / method) < acoustic_cost(both) - 0.1
        assert wer(tmp_path / method) <= wer(both)
    steps("pack", tmp_path / "mllr", tmp_path / "system")
    lines = steps("transcribe", tmp_path / "system", digits / "dev").splitlines()
    assert {key: words for key, _, words in (line.partition(" ") for line in lines)} == best_words(tmp_path / "mllr")


def test_lattices_of_other_or_fewer_utterances(digits, both, tmp_path):
    decode = ["decode", "--nj", 1, "--model-dir", digits / "sat"]
    assert "lattices of other data" in refused(*decode, both.parent / "graph", digits / "test", tmp_path / "other")
    shutil.copytree(both.parent / "graph", tmp_path / "graph")
    *kept, lost = (tmp_path / "graph/graphs.scp").read_text().splitlines(keepends=True)
    (tmp_path / "graph/graphs.scp").write_text("".join(kept))
    assert f"no lattice for {lost.split()[0]}" in steps(*decode, tmp_path / "graph", digits / "dev", tmp_path / "fewer")
    assert best_words(tmp_path / "fewer")[lost.split()[0]] == ""
