"""What each transition id of a model stands for, and archives of alignments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from steps_py.algorithms.arrays import Flags, Integers
from steps_py.kaldi.binary import BinaryReader
from steps_py.kaldi.programs import output_of
from steps_py.kaldi.tables import read_symbols

_STATE = re.compile(r"phone = ([^ ]+) hmm-state = (\d+) (?:forward-)?pdf = (\d+)(?: self-loop-pdf = (\d+))?")
_SIZED_INTEGER = np.dtype([("size", "i1"), ("value", "<i4")])


@dataclass(frozen=True)
class Transitions:
    """Arrays indexed by transition id."""

    phone: Integers
    hmm_state: Integers
    forward_pdf: Integers
    loop_pdf: Integers
    is_self_loop: Flags

    @property
    def pdfs(self) -> Integers:
        return np.where(self.is_self_loop, self.loop_pdf, self.forward_pdf)


def read_transitions(model: Path, phones: Path) -> Transitions:
    phone_numbers = read_symbols(phones)
    rows = [(0, 0, 0, 0, 0)]  # transition ids start at 1
    # A line for each state is followed by one for each of its transitions.
    for line in output_of(["show-transitions", phones, model]).decode().rstrip().split("\n"):
        if found := _STATE.search(line):
            name, position, pdf, own_loop_pdf = found.groups()
            state = (phone_numbers[name], int(position), int(pdf), int(own_loop_pdf or pdf))
        else:
            rows.append((*state, line.endswith("[self-loop]")))
    phone, hmm_state, forward_pdf, loop_pdf, is_self_loop = np.array(rows).T
    return Transitions(phone, hmm_state, forward_pdf, loop_pdf, is_self_loop.astype(bool))


def read_alignments(archive: Path) -> Iterator[tuple[str, Integers]]:
    """A binary archive of integer vectors."""
    with archive.open("rb") as stream:
        reader = BinaryReader(stream, archive)
        for key in reader.entries():
            yield key, reader.array(_SIZED_INTEGER, reader.count())["value"]
