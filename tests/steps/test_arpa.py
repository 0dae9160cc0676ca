import bz2
import gzip
import lzma
import math
import random

import pytest
import xopen
from helpers import SHARED, refused, steps, write
from plain_ngrams import (
    NUMBERS,
    SENTENCES,
    arpa_text,
    free_lattices,
    graph_costs,
    piped,
    random_model,
    sentence_cost,
    small_lang,
)

from steps_py.errors import UserError
from steps_py.kaldi.arpa import ArpaFile, arpa_vocabulary
from steps_py.kaldi.rescoring import rescoring_commands
from steps_py.steps.lang.arpa_tasks import compile_arpa, irstlm_pruner, prune_arpa

MODEL = random_model(random.Random(1))
TEXT = arpa_text(MODEL)
PRUNERS = [False, pytest.param(True, marks=pytest.mark.skipif(not irstlm_pruner(), reason="needs IRSTLM"))]


def compiled_costs(folder, content, const_arpa=False):
    (small_lang(folder) / "lm.gz").write_bytes(content if isinstance(content, bytes) else content.encode())
    compile_arpa(folder, folder, folder / "lm.gz", const_arpa)
    grammar = folder / ("G.carpa" if const_arpa else "G.fst")
    _, *add_costs = rescoring_commands(grammar, grammar, NUMBERS["#0"])
    return graph_costs(piped(free_lattices(), *add_costs))


def plain_costs(model):
    return pytest.approx([sentence_cost(model, words) for words in SENTENCES], abs=2e-3)


def with_lines(section, *lines):
    return TEXT.replace(f"\\{section}-grams:\n", f"\\{section}-grams:\n" + "".join(f"{line}\n" for line in lines))


SAME_MODEL = {
    "bzip2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
    "irstlm spacing": TEXT.replace("ngram ", "ngram  ").replace("=", "=     ").replace("\t", "  "),
    "wrong counts": TEXT.replace("ngram 2=", "ngram 2=1").replace("ngram 1=6", "ngram 1=2"),
    "no last line break": TEXT.rstrip(),
    "no end": TEXT.replace("\\end\\", ""),
    "capital marks": TEXT.replace("s>", "S>"),
    "across sentences": with_lines(2, "-1\t</s> <s>\t-1", "-1\t<s> <s>\t-1"),
    "odd words": with_lines(1, "-5\tA\u00a0B\t-1", "-5\t\u3000", "-5\tA\f", "-5\t<eps>", "-5\t#0", "-9\ta\t-1"),
    "a broken word": with_lines(1, "-5\tX").encode().replace(b"X", b"\xe9"),
    "empty top order": TEXT.replace("\\end", "\\4-grams:\n\\end"),
    "back-offs at the top": TEXT.replace("\n\n\\end", "\t-2\n\n\\end"),
}


@pytest.mark.parametrize("form", SAME_MODEL)
def test_every_form_of_a_file_gives_the_same_costs(tmp_path, form):
    assert compiled_costs(tmp_path, SAME_MODEL[form]) == plain_costs(MODEL)


def test_zstandard(tmp_path):
    with xopen.xopen(tmp_path / "lm.zst", "w") as file:
        file.write(TEXT)
    assert arpa_vocabulary(tmp_path / "lm.zst") == set("ABCD")


@pytest.mark.parametrize("const_arpa", [False, True])
@pytest.mark.parametrize("order", [1, 2, 4])
def test_ngrams_whose_history_is_not_listed_still_count(tmp_path, order, const_arpa):
    model = random_model(random.Random(order), order, with_gaps=True)
    assert compiled_costs(tmp_path, arpa_text(model), const_arpa) == plain_costs(model)


def test_infinities_become_the_formats_zero(tmp_path):
    written = MODEL | {("A",): (-1, -math.inf), ("B",): (-math.inf, math.nan), ("C",): (1e-7, 99.999)}
    meant = MODEL | {("A",): (-1, -99), ("B",): (-99, 0), ("C",): (0, 0)}
    assert compiled_costs(tmp_path, arpa_text(written)) == plain_costs(meant)


def test_a_model_without_sentence_marks(tmp_path):
    model = {words: entry for words, entry in MODEL.items() if not {"<s>", "</s>"} & set(words)}
    meant = model | {("<s>",): (-99, 0), ("</s>",): (-math.log10(5), 0)}
    assert compiled_costs(tmp_path, arpa_text(model)) == plain_costs(meant)


@pytest.mark.parametrize("with_irstlm", PRUNERS)
@pytest.mark.parametrize("form", ["across sentences", "odd words", "empty top order", "back-offs at the top", "gaps"])
def test_irregular_files_can_be_pruned(tmp_path, form, with_irstlm):
    gaps = list(random_model(random.Random(0), 4, with_gaps=True).items())
    write(tmp_path, lm=arpa_text(dict(reversed(gaps))) if form == "gaps" else SAME_MODEL[form])
    prune_arpa(tmp_path, tmp_path / "lm", 1e-3, with_irstlm)
    costs = compiled_costs(tmp_path, (tmp_path / "lm.arpa.gz").read_bytes())
    assert len(costs) == len(SENTENCES) and max(costs) < 100


@pytest.mark.parametrize("with_irstlm", PRUNERS)
def test_pruning_next_to_nothing_keeps_the_probabilities(tmp_path, with_irstlm):
    """Of a normalised model as the CMU toolkits write it, with its n-grams in no order and a suffix missing."""
    unigrams = {(word,): (math.log10(0.2), 0) for word in ["</s>", *"ABCD"]}
    model = unigrams | {
        ("</s>",): (math.log10(0.2), -99),
        ("<s>",): (-99, 0),
        ("B",): (math.log10(0.2), math.log10(0.5)),
        ("A",): (math.log10(0.2), math.log10(0.25)),
        ("B", "A"): (math.log10(0.6), 0),
        ("A", "B"): (math.log10(0.8), math.log10(0.5)),
        ("A", "B", "C"): (math.log10(0.55), 0),
    }
    prune_arpa(tmp_path, write(tmp_path, lm=arpa_text(model)) / "lm", 1e-12, with_irstlm)
    assert compiled_costs(tmp_path, (tmp_path / "lm.arpa.gz").read_bytes()) == plain_costs(model)


@pytest.mark.skipif(not SHARED.exists(), reason="needs AN4")
@pytest.mark.parametrize("with_irstlm", PRUNERS)
def test_an4s_own_model_can_be_pruned(tmp_path, with_irstlm):
    source = SHARED / "data/an4/etc/an4.lm"
    assert "from 108 n-grams" in prune_arpa(tmp_path, source, 1e-7, with_irstlm)
    assert arpa_vocabulary(tmp_path / "lm.arpa.gz") >= arpa_vocabulary(source)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT[: TEXT.index("\\3-grams")].encode(), "cut short"),
        (gzip.compress(TEXT.encode())[:-6], "damaged or cut short"),
        (with_lines(2, "-0,5 A B").encode(), "line 15: expected a log probability, 2 words"),
        (with_lines(2, "nan A B").encode(), "line 15: expected"),
        (with_lines(1, "-1 é", "-1 ü").encode("latin-1"), "line 7: not UTF-8"),
        (b"iARPA\n" + TEXT.encode(), "compile-lm"),
        (b"just some text\n", "use --text"),
        (b"x" * 2_000_000, "limit of 1,000,000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(tmp_path, content, message):
    (tmp_path / "lm").write_bytes(content)
    with pytest.raises(UserError, match=message):
        list(ArpaFile(tmp_path / "lm").longer_ngrams())


def test_prose_gives_the_model_of_its_words(tmp_path):
    lang = small_lang(tmp_path / "lang")
    (tmp_path / "prose").write_bytes(gzip.compress("\ufeff“A b,” c—d.\r\n\r\nb,a!\r\n".encode()))
    write(tmp_path, words="A B C D\nB A\n")
    for name in ("prose", "words"):
        steps("format-lm", "--nj", 1, "--const-arpa", "--text", tmp_path / name, lang, tmp_path / f"{name}.lang")
    assert (tmp_path / "prose.lang/G.carpa").read_bytes() == (tmp_path / "words.lang/G.carpa").read_bytes()
    assert "--order has no effect" in refused("format-lm", "--order", 2, lang, tmp_path / "words", tmp_path / "out")
