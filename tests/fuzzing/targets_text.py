"""Transcripts, the normaliser, lexicons and ARPA files."""

import gzip
import io
import lzma

from fuzzing.fuzzer import Target

from steps_py.files import read_text
from steps_py.kaldi.arpa import ArpaFile, is_arpa
from steps_py.kaldi.dictionary import read_dictionary
from steps_py.kaldi.lexicon_file import read_lexicon_file
from steps_py.kaldi.regular_arpa import RegularArpa
from steps_py.text.normaliser import normalise
from steps_py.text.transcripts import read_transcripts

TRANSCRIPTS = {
    "lines": b"a ONE TWO\nb\tTHREE, FOUR\n",
    "csv": b'Title,,\nfile,speaker,text\na,Jan,"One,\n""two"""\nb,Eva,Three, four\n',
    "common-voice": b'client_id\tpath\tsentence\tage\nf0\ta\t"One," two.\t\nf1\tb\tThree\tteens\n',
    "no-header": b"a;One two three;Jan;3,2\nb;Four;Eva;1,0\n",
    "pipes": b"a|1 two|One two\nb|3|Three\n",
}
PROSE = "'Fine,' l'ami [door slam]. <unk> U.S. 3.5% well-known\nİki kır Maße οδός 今天下雨。น้ำดี ,COMMA\n"  # noqa: RUF001
WORDS = {"FINE", "L'", "AMI", "WELL", "KNOWN", "今天", "<UNK>", ",COMMA", "masse", "Masse"}
LEXICON = b";;; notes\nA(2)  EY1 # a remark\nred\t0.97\t0.12\t1.04\t0.91\t4 e d\nsails 1 s\n"
DICT = {
    "lexicon.txt": b"A a 4\n<UNK> SIL\n",
    "lexiconp.txt": b"A 0.5 a 4\n<UNK> 1 SIL\n",
    "silence_phones.txt": b"SIL\n",
    "optional_silence.txt": b"SIL\n",
    "nonsilence_phones.txt": b"a\n4\n",
    "extra_questions.txt": b"a 4\n",
}
ARPA = (
    b"notes\n\\data\\\nngram 1=4\nngram 2=3\nngram 3=2\n\n\\1-grams:\n-0.6\t</s>\t-99\n-99\t<s>\t-0.2\n-0.4\tA\t-inf\n"
    b"-0.4\tB\t0.1\n\n\\2-grams:\n-0.3\t<s> A\t-0.1\n-0.3\tA B\n-1\t</s> <s>\n\n\\3-grams:\n-0.2\t<s> A A\n"
    b"-0.1\tB B A\n\n\\end\\\n"
)


def transcripts(folder):
    read_transcripts(folder / "file", {"a", "b"}.__contains__)


def prose(folder):
    lines = read_text(folder / "file").split("\n")
    for lexicon in ((), WORDS):
        for words in normalise(lines, lexicon):
            assert " ".join(words).split() == words


def arpa(folder):
    is_arpa(folder / "file")
    source = ArpaFile(folder / "file")
    for leftover in folder.glob("*-grams"):
        leftover.unlink()
    model = RegularArpa(source, {word.encode(): word.encode() for word in source.vocabulary()}, folder)
    model.prepare_for_const_arpa()
    model.prepare_for_pruning()
    model.prepare_for_opengrm()
    model.write(io.BytesIO())


GROUPS = {
    "transcripts": [Target(name, {"file": content}, transcripts) for name, content in TRANSCRIPTS.items()],
    "normaliser": [Target("prose", {"file": PROSE.encode()}, prose)],
    "lexicons": [
        Target("lexicon", {"file": LEXICON}, lambda folder: read_lexicon_file(folder / "file")),
        Target("dict", DICT, read_dictionary),
    ],
    "arpa": [
        Target("plain", {"file": ARPA}, arpa),
        Target("spaces", {"file": ARPA.replace(b"\t", b" ")}, arpa),
        Target("gzip", {"file": gzip.compress(ARPA, mtime=0)}, arpa),
        Target("xz", {"file": lzma.compress(ARPA)}, arpa),
    ],
}
