import sys

import pytest

from steps_py.kaldi.network_files import network_source_digest

FILES = {
    "own_nets/__init__.py": "raise SystemExit('must not be imported')\n",
    "own_nets/gru.py": "import torch\nimport own_sizes\nfrom . import layers\n\nclass Gru: width = 1\n",
    "own_nets/layers.py": "from own_nets.gru import Gru\nwidth = 1\n",
    "own_nets/unused.py": "width = 1\n",
    "own_sizes.py": "width = 1\n",
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "own_nets").mkdir()
    for name, code in FILES.items():
        (tmp_path / name).write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


@pytest.mark.parametrize("edited", ["own_nets/gru.py", "own_nets/layers.py", "own_sizes.py"])
def test_an_edit_of_the_class_or_of_what_it_imports_is_noticed(folder, edited):
    before = network_source_digest("own_nets.gru:Gru")
    (folder / edited).write_text(FILES[edited].replace("width = 1", "width = 2"))
    assert network_source_digest("own_nets.gru:Gru") not in ("", before)
    assert "own_nets" not in sys.modules


def test_comments_line_ends_and_other_modules_do_not_count(folder):
    before = network_source_digest("own_nets.gru:Gru")
    (folder / "own_nets/gru.py").write_text("# a remark\n" + FILES["own_nets/gru.py"], "utf-8-sig", newline="\r\n")
    (folder / "own_nets/unused.py").write_text("width = 2\n")
    assert network_source_digest("own_nets.gru:Gru") == before


@pytest.mark.parametrize(
    "name", ["conformer", "steps_py.algorithms.nnet.networks.feedforward:Dnn", "absent.nets:Gru", ":", "builtins:open"]
)
def test_our_networks_and_absent_modules_have_no_digest(name):
    assert network_source_digest(name) == ""
