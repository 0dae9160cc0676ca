import gzip
import random

import pytest
from helpers import steps, write
from plain_ngrams import (
    SENTENCES,
    arpa_text,
    free_lattices,
    graph_costs,
    piped,
    random_model,
    sentence_cost,
    small_lang,
)

from steps_py.kaldi.chain import Chain, Stage, read_chain
from steps_py.steps.lang.arpa_tasks import compile_arpa


def lang_with(model, folder):
    write(small_lang(folder), lm=arpa_text(model))
    compile_arpa(folder, folder, folder / "lm")
    return folder


def test_rescored_costs_are_those_of_the_arpa_file(tmp_path):
    rng, root = random.Random(0), tmp_path / 'JOB\'s "café", $HOME; 1'
    models = [random_model(rng, order) for order in (2, 3, 4)]
    langs = [lang_with(model, root / f"lang{number}") for number, model in enumerate(models)]
    # As in a search, back-off arcs may be taken anywhere.
    acceptor = piped((langs[0] / "G.fst").read_bytes(), ["fstrmsymbols", "echo 6 |"])
    (tmp_path / "acceptor").write_bytes(acceptor)
    searched = piped(free_lattices(), ["lattice-lmrescore", "ark:-", tmp_path / "acceptor", "ark:-"])
    assert graph_costs(searched) != pytest.approx([sentence_cost(models[0], words) for words in SENTENCES], abs=0.1)
    (write(root / "decode0", num_jobs="1\n") / "lat.1.gz").write_bytes(gzip.compress(searched))
    Chain(decoder=Stage("latgen")).write(root / "decode0")

    for turn in (1, 2):
        out = root / f"decode{turn}"
        steps("rescore", "--nj", 1, langs[turn - 1], langs[turn], "no-data", root / f"decode{turn - 1}", out)
        costs = graph_costs(gzip.decompress((out / "lat.1.gz").read_bytes()))
        assert costs == pytest.approx([sentence_cost(models[turn], words) for words in SENTENCES], abs=1e-3)
    assert [stage.files["new"] for stage in read_chain(out).passes] == [str(lang / "G.fst") for lang in langs[1:]]
