import numpy as np
import pytest
from steps_py.kaldi.search import LATTICES, MOST_FRAMES, SearchOptions, make_lattices

from steps_py.errors import UserError
from steps_py.kaldi.binary import write_matrix
from steps_py.kaldi.programs import gunzipped, output_of, run

TOPOLOGY = """<Topology> <TopologyEntry> <ForPhones> 1 2 </ForPhones>
<State> 0 <PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State>
</TopologyEntry> </Topology>"""
# Words 1 and 2 are one phone each, with the transition ids 1 and 2, and 3 and 4.
# Each word costs 9, more than the lattice beam, so that none is split in two.
WORD_LOOP = "0 1 1 1 9\n1 1 1 0\n1 0 2 0\n0 2 3 2 9\n2 2 3 0\n2 0 4 0\n0\n"
HALF_AN_HOUR = 180_000


def decode(folder, word_lengths):
    """Utterances in which the two words take turns. Their features serve as their log-likelihoods."""
    (folder / "topo").write_text(TOPOLOGY)
    run(["gmm-init-mono", folder / "topo", 2, folder / "model", folder / "tree"])
    run(["fstcompile"], feed=WORD_LOOP, stdout=folder / "graph.fst")
    with (folder / "features").open("wb") as stream:
        for key, lengths in word_lengths.items():
            frames = np.repeat(np.tile([[0, -200], [-200, 0]], (len(lengths) // 2, 1)), lengths, axis=0)
            write_matrix(stream, key, len(frames), [frames])
    features = [["cat", folder / "features"]]
    return make_lattices(
        folder, features, lambda key, frames: [frames], folder / "model", folder / "graph.fst", SearchOptions()
    )


def test_a_long_utterance_among_short_ones_gets_a_whole_lattice(tmp_path):
    word_lengths = {"a": [50] * 4, "b": [HALF_AN_HOUR] + [50] * 39, "c": [50] * 2}
    assert decode(tmp_path, word_lengths) == ["a", "b", "c"]
    best = output_of(["lattice-best-path", f"ark:{gunzipped(tmp_path / LATTICES)}", "ark,t:-"]).decode()
    expected = [[key, *["1", "2"] * (len(lengths) // 2)] for key, lengths in word_lengths.items()]
    assert [line.split() for line in best.splitlines()] == expected


def test_an_utterance_past_the_limit_is_refused(tmp_path):
    with pytest.raises(UserError, match=f"at most {MOST_FRAMES} are decoded in one piece"):
        decode(tmp_path, {"a": [MOST_FRAMES, 1]})
