import gzip

import pytest
from helpers import write

from steps_py.errors import UserError
from steps_py.kaldi.dictionary import Pronunciation, read_dictionary, write_dictionary
from steps_py.kaldi.lexicon_file import read_lexicon_file


def read(folder, content):
    (folder / "lexicon").write_bytes(content if isinstance(content, bytes) else content.encode())
    return [(one.word, " ".join(one.phones), one.probability) for one in read_lexicon_file(folder / "lexicon")]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            ";;; # notes\n#HASH-MARK  HH\n;SEMI  S\n(PAREN  P\nA(1)  EY1\nDÉJÀ  D\n".encode("latin-1"),
            [("#HASH-MARK", "HH", 1), (";SEMI", "S", 1), ("(PAREN", "P", 1), ("A", "EY1", 1), ("DÉJÀ", "D", 1)],
        ),
        ("\ufeff# notes\r\naix(2) EH1 K S # place, french\r\n\r\n", [("aix", "EH1 K S", 1)]),
        (
            "red\t0,97\t0.12\t1.04\t0.91\t4 e d\nsails\t1.0\ts\nramen\t4 a\nyes\t1 s\nno\t1\t0.5\t1\t2\tn\n",
            [("red", "4 e d", 0.97), ("sails", "s", 1), ("ramen", "4 a", 1), ("yes", "1 s", 1), ("no", "n", 1)],
        ),
        ("<eps> 1 SIL\nA 1 1 s\nA 5e-2 4 a\n", [("A", "1 s", 1), ("A", "4 a", 0.05)]),
        ("ice cream\taj s\nit\t1\ti t\n", [("ice_cream", "aj s", 1), ("it", "i t", 1)]),
        (gzip.compress(b"A 1 0.2 1 1 a\n"), [("A", "a", 1)]),
        ("A [A] a\nA(2) [A] 0.5 e\nEND [] sil\n", [("A", "a", 1), ("A", "e", 0.5), ("END", "sil", 1)]),
        (";; notes\nWord\tPronunciation\nword\tw er d\n", [("word", "w er d", 1)]),
        ('word,phones\nred,r eh d\n"1,000",th\n', [("red", "r eh d", 1), ("1,000", "th", 1)]),
        ("red;0,5;r eh d\n", [("red", "r eh d", 0.5)]),
        ('"red"\t"r eh d"\n', [("red", "r eh d", 1)]),
    ],
    ids=[
        "cmudict-0.7b",
        "cmudict.dict",
        "montreal",
        "lexiconp",
        "columns",
        "lexiconp_silprob",
        "htk",
        "header",
        "csv",
        "semicolons",
        "quoted",
    ],
)
def test_formats(tmp_path, content, expected):
    assert read(tmp_path, content) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("A a\nB\n", "line 2: B has no phones"),
        ("A 0.5 0.5 a\n", "one probability before its phones, or four"),
        ("one\t/wan/\n", "line 1: write the phones of one without slashes"),
        ("A -2.3 a\n", "above 0 and at most 1"),
        ("É e\n".encode("latin-1"), "line 1: not UTF-8"),
        (";;; nothing\n", "no pronunciations"),
    ],
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)


def test_a_dict_directory_keeps_probabilities_only_while_there_are_any(tmp_path):
    for probability in (0.25, 1.0):
        lexicon = [Pronunciation("A", ("4", "a"), probability)]
        write_dictionary(tmp_path, lexicon, ["SIL"])
        assert read_dictionary(tmp_path).lexicon == lexicon
    write(tmp_path, lexicon_txt=";;; notes\nA\t0.5\t0.1\t1.0\t1.0\t4 a # a remark\n")
    assert read_dictionary(tmp_path).lexicon == [Pronunciation("A", ("4", "a"), 0.5)]
