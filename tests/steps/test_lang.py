import gzip
import math
import random
import re
import shutil
import subprocess

import pytest
from helpers import refused, steps, table, wer, write

from steps_py.steps.lang.arpa_tasks import irstlm_pruner

ARPA = """\\data\\
ngram 1=4
ngram 2=1

\\1-grams:
-1\t</s>
-99\t<s>\t-0.5
-0.5\tONE\t0
-2\tTWO

\\2-grams:
-0.1\t<s> ONE

\\end\\
"""


def sentence_cost(lang, words):
    """Through G.fst, whose back-off arcs have no output."""
    numbers = table(lang / "words.txt")
    acceptor = "".join(f"{i} {i + 1} {numbers[w]} {numbers[w]}\n" for i, w in enumerate(words)) + f"{len(words)}\n"
    script = 'fstcompile | fstcompose "$0" - | fstshortestdistance --reverse'
    lines = subprocess.run(
        ["bash", "-c", script, lang / "G.fst"], input=acceptor, capture_output=True, text=True
    ).stdout
    return float(lines.split()[1]) if lines else math.inf


@pytest.mark.parametrize(
    "content",
    [
        ARPA.encode(),
        gzip.compress(ARPA.encode()),
        ("\ufeff" + ARPA.replace("\n", "\r\n")).encode(),
        ARPA.lower().encode(),
        ("The format is\n\\data\\\nngram 1=nr\n\\1-grams:\np_1 wd_1\n\\end\\\n" + ARPA).encode(),
    ],
    ids=["plain", "gzip", "windows", "lower-case", "preamble"],
)
def test_arpa_probabilities_reach_the_grammar(digits, tmp_path, content):
    (tmp_path / "lm").write_bytes(content)
    assert "9 words are in the lexicon but not" in steps(
        "format-lm", digits / "lang", tmp_path / "lm", tmp_path / "out"
    )
    assert sentence_cost(tmp_path / "out", ["ONE", "TWO"]) == pytest.approx(3.1 * math.log(10), abs=1e-3)


def test_the_word_loop_is_uniform_over_spoken_words(digits):
    assert sentence_cost(digits / "lang_test", ["OH", "SIX"]) == pytest.approx(3 * math.log(12), abs=1e-3)
    assert sentence_cost(digits / "lang_test", ["<UNK>"]) == math.inf


def test_an_estimated_ngram_prefers_what_it_saw(digits, tmp_path):
    write(tmp_path, sentences="ONE TWO THREE\n" * 20 + "THREE ELEVEN\n")
    assert "ELEVEN not in the lexicon" in steps(
        "format-lm", "--text", tmp_path / "sentences", digits / "lang", tmp_path / "out"
    )
    assert (
        sentence_cost(tmp_path / "out", ["ONE", "TWO", "THREE"])
        < 1
        < sentence_cost(tmp_path / "out", ["TWO", "ONE"])
        < 20
    )


@pytest.mark.parametrize("positions", ["true", "false"])
def test_thousands_of_words_with_homophones_and_a_trigram(digits, tmp_path, positions):
    rng, phones = random.Random(0), (digits / "dict/nonsilence_phones.txt").read_text().split()
    shutil.copytree(digits / "dict", tmp_path / "dict")
    with (tmp_path / "dict/lexicon.txt").open("a") as lexicon:
        lexicon.writelines(f"W{n} {' '.join(rng.choices(phones, k=rng.randint(2, 6)))}\n" for n in range(5000))
    invented = "".join(" ".join(f"W{rng.randrange(5000)}" for _ in range(5)) + "\n" for _ in range(2000))
    write(tmp_path, sentences=invented + "\n".join(table(digits / "train/text").values()) * 20)
    steps("prepare-lang", "--position-dependent-phones", positions, "dict", "<UNK>", "tmp", "lang", cwd=tmp_path)
    steps("format-lm", "--text", "sentences", "lang", "lang_test", cwd=tmp_path)
    model = digits / "sat"
    if positions == "false":
        assert "number their phones differently" in refused("make-graph", "lang_test", model, "graph", cwd=tmp_path)
        steps("train-mono", "--totgauss", 300, digits / "train", "lang", model := tmp_path / "mono", cwd=tmp_path)
    steps("make-graph", "lang_test", model, "graph", cwd=tmp_path)
    steps("decode", "--model-dir", model, "graph", digits / "dev", "decode", cwd=tmp_path)
    assert wer(tmp_path / "decode") < 35


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("lexicon.txt", "TEN T EH NN", "line 13: TEN has NN"),
        ("lexicon.txt", "TEN", "TEN has no phones"),
        ("lexiconp.txt", "<UNK> 1 SIL", "disagree on EIGHT"),
        ("silence_phones.txt", "AH", "AH twice"),
    ],
)
def test_mistakes_in_the_dictionary(digits, tmp_path, name, line, message):
    shutil.copytree(digits / "dict", tmp_path / "dict")
    with (tmp_path / "dict" / name).open("a") as file:
        print(line, file=file)
    assert message in refused("prepare-lang", tmp_path / "dict", "<UNK>", tmp_path / "lang")


@pytest.mark.parametrize("pruner", ["opengrm", "irstlm"])
def test_pruning_and_rescoring(digits, tmp_path, pruner):
    if pruner == "irstlm" and not irstlm_pruner():
        pytest.skip("needs IRSTLM")
    steps("format-lm", "--text", digits / "train", digits / "lang", whole := tmp_path / "whole")
    steps("format-lm", "--prune", 1e-3, "--pruner", pruner, digits / "lang", whole / "lm.arpa.gz", tmp_path / "pruned")
    before, after = map(int, re.findall(r"(?:from|to) (\d+)", (tmp_path / "pruned/pruning").read_text()))
    assert 13 <= after < before
    # With a wide beam, rescoring finds what decoding with the new grammar finds.
    for name in ("pruned", "whole"):
        steps("make-graph", tmp_path / name, digits / "mono", tmp_path / name / "graph")
        words = ["--model-dir", digits / "mono", "--lattice-beam", 9, tmp_path / name / "graph", digits / "dev"]
        steps("decode", *words, tmp_path / name / "decode")
    steps("rescore", tmp_path / "pruned", whole, digits / "dev", tmp_path / "pruned/decode", tmp_path / "rescored")
    hypotheses = "scoring_kaldi/penalty_0.0/17.txt"
    assert (tmp_path / "rescored" / hypotheses).read_text() == (whole / "decode" / hypotheses).read_text()


@pytest.mark.parametrize("commoner", ["OH", "OWE"])
def test_homophones_go_to_the_commoner(digits, tmp_path, commoner):
    shutil.copytree(digits / "dict", tmp_path / "dict")
    write(tmp_path / "dict", lexicon_txt=(digits / "dict/lexicon.txt").read_text() + "OWE OW\n")
    steps("prepare-lang", tmp_path / "dict", "<UNK>", tmp_path / "lang")
    write(tmp_path / "data", utt2spk="a a\n", text=f"a oh owe {commoner}\n")
    steps("format-lm", "--word-loop", "--ties-by", tmp_path / "data", tmp_path / "lang", tmp_path / "loop")
    steps("make-graph", tmp_path / "loop", digits / "mono", tmp_path / "graph")
    steps("decode", "--model-dir", digits / "mono", tmp_path / "graph", digits / "test", tmp_path / "decode")
    assert set((tmp_path / "decode/scoring_kaldi/penalty_0.0/10.txt").read_text().split()) & {"OH", "OWE"} == {commoner}
