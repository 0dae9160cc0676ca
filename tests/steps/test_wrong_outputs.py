"""An output argument that names something of the user's."""

import pytest
from helpers import write

from steps_py.errors import UserError
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import publish_files
from steps_py.kaldi.dictionary import Pronunciation, write_dictionary
from steps_py.steps.lang.prepare_lang import LangOptions, prepare_lang


def test_prepare_lang_leaves_its_dict_directory_in_place(tmp_path):
    write_dictionary(tmp_path, [Pronunciation("<UNK>", ("SIL",), 1), Pronunciation("A", ("a",), 1)], ["SIL"])
    with pytest.raises(UserError, match="would destroy the input"):
        prepare_lang(tmp_path, "<UNK>", tmp_path, LangOptions(), Jobs())
    assert (tmp_path / "lexicon.txt").read_text() == "<UNK> SIL\nA a\n"


def test_a_file_is_no_output_directory(tmp_path):
    write(tmp_path, words="mine")
    with pytest.raises(UserError, match="words is a file"):
        publish_files("step", tmp_path / "words", {"text": "ours"})
    assert (tmp_path / "words").read_text() == "mine"
