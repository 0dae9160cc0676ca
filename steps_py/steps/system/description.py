"""A system directory: system.json names it, chain.json describes it, and folders beside them hold its files."""

from dataclasses import dataclass
from pathlib import Path

from steps_py.errors import UserError, require, some
from steps_py.files import read_versioned
from steps_py.kaldi import chain as chains
from steps_py.kaldi.chain import Chain, read_chain

FILE = "system.json"
VERSION = 2
_CURE = "Give an output of `steps-py pack`."
_CURE_OF_DAMAGE = "Copy the whole system again, or pack it again."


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
    chain = read_chain(directory)
    _check_files(chain)
    return chain


def _check_files(chain: Chain) -> None:
    """A file that was cut short or swapped might still load, and would then give wrong words."""
    for stage in chain.all_stages():
        for path in stage.files.values():
            require(Path(path), _CURE_OF_DAMAGE)
    if changed := chain.changed_files():
        raise UserError(f"{some(changed)} has changed since it was packed. {_CURE_OF_DAMAGE}")
