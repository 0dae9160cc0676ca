"""What a system directory says about itself. All paths are relative to it."""

from dataclasses import dataclass
from pathlib import Path

from steps_py.errors import require
from steps_py.files import read_versioned
from steps_py.kaldi.chain import Stage
from steps_py.steps.scoring.result import Setting

FILE = "system.json"
VERSION = 1


@dataclass(frozen=True)
class Member:
    """One way from audio to lattices."""

    audio: list[Stage]
    features: Stage
    model: str
    graph: str
    search: Stage
    adaptation: Stage | None  # a second pass of `adapt`
    setting: Setting
    guide: "Member | None" = None  # its lattices stand in for the grammar; `graph` is then a lang directory
    graph_options: Stage | None = None  # of make-graph, in that case


@dataclass(frozen=True)
class Description:
    name: str
    members: list[Member]
    combination: Stage | None
    setting: Setting
    version: int = VERSION


def read_description(directory: Path) -> Description:
    return read_versioned(require(directory / FILE, "Give an output of `steps-py pack`."), Description, VERSION)
