import re

import pytest
from helpers import small_data, steps, table, write

from steps_py.errors import UserError
from steps_py.text.transcripts import read_transcripts

NAMES = {"a", "b", "a.mp3", "b.mp3", "my a"}
FIRST, SECOND = "Well, go on now", "Yes"


def read(folder, content):
    listed = read_transcripts(write(folder, file=content) / "file", NAMES.__contains__)
    return [(row.name.removesuffix(".mp3"), " ".join(row.text.split())) for row in listed.transcripts]


LAYOUTS = {
    "plain": "a {0}\n\nb\t{1}\n",
    "tab": "\ufeffa\t{0}\r\nb\t{1}\r\n",
    "tabs between words": "a\tWell,\tgo\ton\tnow\nb\t{1}\n",
    "csv": 'file,text\na.mp3,"{0}"\nb.mp3,{1}\n',
    "csv with spaces": 'file, text\na.mp3, "{0}"\nb.mp3, {1}\n',
    "all quoted": '"Text","File"\n"{0}","a"\n"{1}","b"\n',
    "unquoted commas": "file,text\na,{0}\nb,{1}\n",
    "unquoted commas and no header": "a,{0}\nb,{1}\n",
    "semicolons and a title": "sep=;\nMy corpus;;\n;;\nNo.;File name;Transcript\n1;a;{0}\n;;\n2;b;{1}\n",
    "line break in a cell": 'file\ttext\tnote\na\t"Well,\ngo on now"\tx\nb\t{1}\t"a ""long"" note"\n',
    "further columns": "a\t{0}\tAlice Li\t3.2\nb\t{1}\tBob\t2.5\n",
    "speaker before the words": "a\talice\t{0}\nb\tbob\t{1}\n",
    "a note on some rows": "a\t{0}\nb\t{1}\tloud\n",
    "ljspeech": "a|Well, go on 1|{0}\nb|{1}|{1}\n",
    "the id's heading is that of words": "utterance,words\na,{0}\nb,{1}\n",
    "common voice": "client_id\tpath\tsentence_id\tsentence\tvotes\tage\nf0\ta.mp3\t9\t{0}\t2\t\nf1\tb.mp3\t8\t{1}\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(tmp_path, layout):
    assert read(tmp_path, LAYOUTS[layout].format(FIRST, SECOND)) == [("a", FIRST), ("b", SECOND)]


@pytest.mark.parametrize(("first", "second"), [('"Go on', 'now."'), ('"Go," he said.', "Yes")])
def test_bare_quotation_marks_stay_and_swallow_no_row(tmp_path, first, second):
    assert read(tmp_path, f"path\tsentence\na\t{first}\nb\t{second}\n") == [("a", first), ("b", second)]


def test_headings_in_another_language(tmp_path):
    rows = read(tmp_path, "soubor;mluvčí;přepis;délka\nmy a;Jan;To je dům;3,2\nb;Eva;Ano;1,0\n")
    assert rows[1:] == [("my a", "To je dům"), ("b", "Ano")]


def test_single_words_beside_a_duration(tmp_path, capsys):
    assert read(tmp_path, "a\tONE\talice\t3.2\nb\tTWO\talice\t2.5\n") == [("a", "ONE"), ("b", "TWO")]
    assert "column 2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tONE\talice\nb\tTWO\tbob\n", "line 1: any of the columns 2, 3"),
        ("file,speaker,seconds\na,Jan,3.2\n", "no column of words"),
        ("file,text,speaker\na,Yes,Jan\nb,Well, no,Jan\n", "line 3: 4 cells under 3 headings"),
    ],
)
def test_ambiguous_tables_are_refused(tmp_path, content, message):
    with pytest.raises(UserError, match=re.escape(message)):
        read(tmp_path, content)


def test_make_data_takes_speakers_and_a_subset_from_common_voice(tmp_path):
    small_data(tmp_path / "clips")
    write(tmp_path, tsv='client_id\tpath\tsentence\nx\ts0-u0.wav\t"Bir," iki.\ny\ts0-u1.wav\tÜç!\n')
    options = ["--nj", 1, "--normalise", "--language", "tr"]
    assert "no transcript for" in steps("make-data", *options, "clips", "tsv", "data", cwd=tmp_path)
    assert table(tmp_path / "data/text") == {"x-s0-u0": "BİR İKİ", "y-s0-u1": "ÜÇ"}
