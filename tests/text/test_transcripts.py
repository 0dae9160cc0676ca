import re
from pathlib import Path

import pytest
from helpers import small_data, steps, table, write

from steps_py.errors import UserError
from steps_py.steps.data.transcript_matching import RecordingNames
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
    "libritts": "a\tWell, go on 1\t{0}\nb\t{1}\t{1}\n",
    "bars, and the speaker last": "a|{0}|Ann Lee\nb|{1}|Bob Li\n",
    "german": "Datei;Sprecher;Transkript\na;Hans Peter Meier;{0}\nb;Eva;{1}\n",
    "sphinx": "{0} (a)\n\n{1} (b)\n",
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


def test_sentences_without_spaces(tmp_path):
    assert read(tmp_path, "a\tbob\t今天天气很好\t1.2\nb\teve\t再见\t2.0\n") == [("a", "今天天气很好"), ("b", "再见")]


@pytest.mark.parametrize(
    "content",
    [
        ",path,text\n0,1.wav,one\n1,0.wav,zero\n",
        ",id,text\n0,1,one\n1,0,zero\n",
        "number,file,text\n0,1,one\n1,0,zero\n",
        "speaker,id,text\n1,1,one\n1,0,zero\n",
        "text,id\none,1.wav\nzero,0.wav\n",
    ],
)
def test_other_columns_that_look_like_names(tmp_path, content):
    names = {"0", "1", "0.wav", "1.wav", "one", "zero"} if content.startswith("text") else {"0", "1", "0.wav", "1.wav"}
    rows = read_transcripts(write(tmp_path, file=content) / "file", names.__contains__).transcripts
    assert {row.name.removesuffix(".wav"): row.text for row in rows} == {"1": "one", "0": "zero"}


def test_names_from_another_folder_or_before_a_conversion():
    root = Path("/corpus/clips")
    recording = root / "ann/1.wav"
    names = RecordingNames(root, [recording])
    for name in ("1.mp3", "clips/ann/1.wav", "../clips/ann/1", "C:\\old\\clips\\ann\\1.MP3"):
        assert names.find(name) == [recording]
    for name in ("bob/1.wav", "other/ann/1.wav", "1.5"):
        assert names.find(name) == []


def test_single_words_beside_a_duration(tmp_path, capsys):
    assert read(tmp_path, "a\tONE\talice\t3.2\nb\tTWO\talice\t2.5\n") == [("a", "ONE"), ("b", "TWO")]
    assert "column 2" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\tONE\talice\nb\tTWO\tbob\n", "line 1: any of the columns 2, 3"),
        ("a\talice\tONE\t3.2\nb\talice\tTWO\t2.5\n", "line 1: any of the columns 2, 3"),
        ("a\t16000\tONE\t3.2\nb\t24000\tTWO\t2.5\n", "line 1: any of the columns 2, 3"),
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
