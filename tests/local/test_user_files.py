"""What the recipes' own scripts write never destroys a file of the user's."""

import pytest
from helpers import write
from matplotlib.figure import Figure
from recipe_runs import local_script

from local.common.paper_tables import publish_figure, publish_table
from local.common.standin import new_corpus
from steps_py.errors import UserError


def backups(folder):
    return sorted(path.read_text() for path in (folder / ".backup").rglob("*") if path.is_file())


def test_tables_and_figures_replace_only_their_own_earlier_versions(tmp_path):
    write(tmp_path, **{"table.csv": "my table", "figure.png": "my figure"})
    for wer in (1.0, 0.0):
        publish_table(tmp_path / "table.csv", "", ["system", "wer", "published"], [["=a", wer, None]])
    publish_figure(tmp_path / "figure.png", Figure())
    assert (tmp_path / "table.csv").read_text() == "system,wer,published\n'=a,0.0,\n"
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
    assert backups(tmp_path) == ["my figure", "my table"]


def test_a_link_sets_a_folder_aside_and_leaves_the_old_target_alone(tmp_path):
    link = write(tmp_path / "data/lang", words_txt="mine")
    targets = [write(tmp_path / name, words_txt=name) for name in ("first", "second")]
    for target in [*targets, link]:
        local_script("common.save", "--link-to", target, link)
    assert link.readlink() == targets[1]
    assert (targets[0] / "words.txt").read_text() == "first"
    assert backups(tmp_path / "data") == ["mine"]


def test_a_stand_in_is_whole_or_absent_and_needs_an_empty_folder(tmp_path):
    with pytest.raises(KeyboardInterrupt), new_corpus(tmp_path, "data") as data:
        write(data, half="")
        raise KeyboardInterrupt
    assert not (tmp_path / "data").exists()
    with new_corpus(tmp_path, "data") as data:
        write(data, whole="")
    assert [path.name for path in (tmp_path / "data").iterdir()] == ["whole"]
    with pytest.raises(UserError, match="not empty"), new_corpus(tmp_path, "data"):
        pass
