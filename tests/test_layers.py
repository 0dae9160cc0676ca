import re

import pytest
from helpers import ROOT

FORBIDDEN = {
    "algorithms": "cli|steps|recognition|kaldi|jobs|files",
    "jobs": "cli|steps|recognition|algorithms|kaldi",
    "kaldi": "cli|steps|recognition",
    "recognition": "cli|steps|jobs",
    "text": "cli|steps|recognition|kaldi|jobs|algorithms",
    "steps": "cli",
}


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_imports_point_down(layer):
    upward = re.compile(rf"^\s*(from|import) steps_py\.({FORBIDDEN[layer]})\b", re.MULTILINE)
    files = list((ROOT / "steps_py" / layer).rglob("*.py"))
    assert files and not [path for path in files if upward.search(path.read_text())]
