"""A network's model directory has its transitions in final.mdl, its description here, and its weights beside it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from steps_py.files import digest, read_versioned
from steps_py.python_source import module_sources

DESCRIPTION = "nnet.json"
WEIGHTS = "nnet.npz"
VERSION = 1


@dataclass(frozen=True)
class NetworkDescription:
    network: str  # a name of ours, or module:Class
    options: dict[str, Any]
    inputs: int
    outputs: int
    centred: bool
    heads: dict[str, int]  # sizes by auxiliary target
    fmllr: bool
    subsampling: int = 1
    parameters: int = 0
    scale: float = 1.0  # on the log-likelihoods in lattices
    experts: list[list[int]] = field(default_factory=lambda: [[1]])  # the streams that each one sees
    version: int = VERSION


def read_description(directory: Path) -> NetworkDescription | None:
    path = directory / DESCRIPTION
    return read_versioned(path, NetworkDescription, VERSION) if path.exists() else None


def network_source_digest(name: str) -> str:
    """Changes with the code of a user's `module:Class`. It is empty for our networks, and if the module is absent."""
    module, colon, _ = name.partition(":")
    sources = module_sources(module) if colon else {}
    return digest(sorted(sources.items())) if sources else ""
