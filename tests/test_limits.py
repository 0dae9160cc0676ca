"""Input past a limit of docs/limits.md is refused without being read."""

import os

import pytest

from steps_py.errors import UserError
from steps_py.files import LARGEST_SETTINGS_FILE, LARGEST_TEXT_FILE, read_settings
from steps_py.kaldi.tables import read_table


@pytest.mark.parametrize(("read", "limit"), [(read_table, LARGEST_TEXT_FILE), (read_settings, LARGEST_SETTINGS_FILE)])
def test_a_huge_file_is_refused(tmp_path, read, limit):
    (tmp_path / "huge").touch()
    os.truncate(tmp_path / "huge", limit + 1)  # which takes no room on the disk
    with pytest.raises(UserError, match=f"huge is larger than the limit of {limit >> 20} MB"):
        read(tmp_path / "huge")
