import numpy as np
import pytest

from steps_py.errors import UserError
from steps_py.kaldi.archives import archive_bytes
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.programs import run
from steps_py.recognition.batch import Batch, Features
from steps_py.recognition.kinds import Scorer
from steps_py.recognition.loading import Loader
from steps_py.recognition.options import MOST_FRAMES, SearchOptions
from steps_py.recognition.search import SearchInOneGraph

TOPOLOGY = """<Topology> <TopologyEntry> <ForPhones> 1 2 </ForPhones>
<State> 0 <PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State> <State> 1 </State>
</TopologyEntry> </Topology>"""
# Words 1 and 2 are one phone each, with the transition ids 1 and 2, and 3 and 4.
# Each word costs 9, more than the lattice beam, so that none is split in two.
WORD_LOOP = "0 1 1 1 9\n1 1 1 0\n1 0 2 0\n0 2 3 2 9\n2 2 3 0\n2 0 4 0\n0\n"
HALF_AN_HOUR = 180_000


def decode(folder, word_lengths, scoring=lambda key, frames: [frames]):
    """Utterances in which the two words take turns. Their features serve as their log-likelihoods."""
    (folder / "topo").write_text(TOPOLOGY)
    run(["gmm-init-mono", folder / "topo", 2, folder / "model", folder / "tree"])
    run(["fstcompile"], feed=WORD_LOOP, stdout=folder / "graph.fst")
    frames = {
        key: np.repeat(np.tile([[0, -200], [-200, 0]], (len(lengths) // 2, 1)), lengths, axis=0)
        for key, lengths in word_lengths.items()
    }
    with Loader() as loader, Batch({key: key for key in frames}) as batch:
        search = loader.stage(Stage.of("latgen", SearchOptions(), {"graph": folder / "graph.fst"}), SearchInOneGraph)
        scorer = Scorer(Stage.of("plain", files={"transitions": folder / "model"}), loader)
        return search.search(batch, Features(frames), scorer, scoring, SearchOptions())


def test_a_long_utterance_among_short_ones_gets_a_whole_lattice(tmp_path):
    word_lengths = {"a": [50] * 4, "b": [HALF_AN_HOUR] + [50] * 39, "c": [50] * 2}
    lattices = archive_bytes(decode(tmp_path, word_lengths))
    run(["lattice-best-path", "ark:-", "ark,t:-"], feed=lattices, stdout=tmp_path / "best")
    expected = [[key, *["1", "2"] * (len(lengths) // 2)] for key, lengths in word_lengths.items()]
    assert [line.split() for line in (tmp_path / "best").read_text().splitlines()] == expected


@pytest.mark.parametrize(
    ("blocks", "cause"),
    [
        (lambda frames: [frames[1:]], "gave 99 rows of scores, not 100"),
        (lambda frames: [frames] * 1000, "gave 100000 rows of scores, not 100"),
        (lambda frames: frames, "must return a list of blocks"),
        (lambda frames: [frames[:5], frames[5:, :1]], r"a block shaped \(95, 1\)"),
        (lambda frames: [frames * np.nan], "NaN"),
    ],
)
def test_a_faulty_scorer_is_named_and_not_waited_for(tmp_path, blocks, cause):
    with pytest.raises(UserError, match=f"the scorer plain .*{cause}"):
        decode(tmp_path, {"a": [50, 50]}, lambda key, frames: blocks(frames))


def test_a_decoder_that_dies_says_why(tmp_path):
    with pytest.raises(UserError, match=r"(?s)latgen-faster-mapped exited.*matrix has 1 cols"):
        decode(tmp_path, {"a": [50, 50]}, lambda key, frames: [frames[:, :1]])


def test_an_utterance_past_the_limit_is_refused(tmp_path):
    with pytest.raises(UserError, match=f"at most {MOST_FRAMES} are decoded in one piece"):
        decode(tmp_path, {"a": [MOST_FRAMES, 1]})
