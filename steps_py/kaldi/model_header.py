"""What kind of model a Kaldi `final.mdl` holds. Only its beginning is read, be it binary or text."""

import mmap
import re
from dataclasses import dataclass
from pathlib import Path

_NETWORK_TOKENS = {b"<Nnet3>": "nnet3", b"<Nnet>": "nnet2"}
_AFTER_TRANSITIONS = re.compile(rb"</TransitionModel>\s*(<\w+>)?")
_EMPTY_LINE = re.compile(rb"\n\r?\n")


@dataclass(frozen=True)
class ModelHeader:
    network_kind: str = ""  # nnet3 or nnet2
    has_chain_topology: bool = False  # a state's self-loop has another pdf than the transition that leaves it
    nodes: str = ""  # the lines that describe an nnet3 network

    def input_size(self, name: str) -> int:
        """0 if the network has no such input."""
        found = re.search(rf"^input-node name={name} dim=(\d+)", self.nodes, re.MULTILINE)
        return int(found[1]) if found else 0

    @property
    def is_recurrent(self) -> bool:
        return "IfDefined(" in self.nodes


def read_model_header(model: Path) -> ModelHeader:
    """A file that is no model gets an empty header. The program that reads it will say what is wrong."""
    if not model.is_file() or not model.stat().st_size:
        return ModelHeader()
    with model.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        boundary = _AFTER_TRANSITIONS.search(content)
        if not boundary:
            return ModelHeader()
        kind = _NETWORK_TOKENS.get(boundary[1], "")
        # Kaldi lists the states of ordinary HMMs as <Triples>.
        has_chain_topology = content.find(b"<Tuples>", 0, boundary.start()) >= 0
        end_of_nodes = _EMPTY_LINE.search(content, boundary.end()) if kind == "nnet3" else None
        nodes = content[boundary.end() : end_of_nodes.start()] if end_of_nodes else b""
    return ModelHeader(kind, has_chain_topology, nodes.decode(errors="replace"))
