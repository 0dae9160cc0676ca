"""A system directory: system.json names it, chain.json describes it, and folders beside them hold its files."""

from dataclasses import dataclass
from pathlib import Path

from steps_py.errors import require
from steps_py.files import read_versioned
from steps_py.kaldi import chain as chains
from steps_py.kaldi.chain import Chain, read_chain

FILE = "system.json"
VERSION = 2
_CURE = "Give an output of `steps-py pack`."


@dataclass(frozen=True)
class SystemDescription:
    name: str
    version: int = VERSION


def read_system(directory: Path) -> Chain:
    description = read_versioned(require(directory / FILE, _CURE), SystemDescription, VERSION)
    if description.version == 1:
        from steps_py.steps.system.version_1 import chain_of_version_1

        return chain_of_version_1(directory / FILE)
    require(directory / chains.FILE, _CURE)
    return read_chain(directory)
