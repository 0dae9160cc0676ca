"""Kaldi's files for GMMs, regression trees and MLLR transforms."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.algorithms.compensation.corruption import Mixture
from steps_py.algorithms.gmm import StateGaussians
from steps_py.kaldi.binary import Reader
from steps_py.kaldi.programs import output_of

_FIELDS = ("<GCONSTS>", "<WEIGHTS>", "<MEANS_INVVARS>", "<INV_VARS>")
_END_OF_TRANSITIONS = b"</TransitionModel> "


def read_gaussians(model: Path) -> StateGaussians:
    content = output_of(["gmm-copy", "--binary=true", model, "-"])  # the file itself may be text
    reader = Reader(content, model, content.index(_END_OF_TRANSITIONS) + len(_END_OF_TRANSITIONS))
    reader.expect("<DIMENSION>")
    reader.integer()
    reader.expect("<NUMPDFS>")
    states = [_read_one_mixture(reader) for _ in range(reader.integer())]
    weights, means, precisions = (np.concatenate(arrays) for arrays in zip(*states, strict=True))
    return StateGaussians(weights, means, precisions, np.cumsum([0, *(len(state[0]) for state in states)]))


def read_mixture(path: Path) -> Mixture:
    weights, means, precisions = _read_one_mixture(Reader(output_of(["gmm-global-copy", path, "-"]), path))
    return Mixture(weights, means, 1 / precisions)


def _read_one_mixture(reader: Reader) -> tuple[Floats, Floats, Floats]:
    """Weights, means and precisions."""
    reader.expect("<DiagGMM>")
    fields = []
    for name in _FIELDS:
        reader.expect(name)
        fields.append(reader.floats().astype(np.float64))
    reader.expect("</DiagGMM>")
    _, weights, scaled_means, precisions = fields
    return weights, scaled_means / precisions, precisions


def read_regression_tree(path: Path, gaussians: StateGaussians) -> tuple[Integers, Integers]:
    """Each node's parent, the leaves coming first and the root being its own; and each Gaussian's leaf."""
    reader = Reader(path.read_bytes(), path)
    reader.expect("<REGTREE>", "<NUMNODES>")
    reader.integer()
    reader.expect("<PARENTS>")
    parents = reader.integers()
    reader.expect("</PARENTS>", "<BASECLASSES>", "<NUMBASECLASSES>")
    leaves = np.zeros(len(gaussians.weights), int)
    for _ in range(reader.integer()):
        reader.expect("<CLASS>")
        leaf = reader.integer()
        for _ in range(reader.integer()):
            state = reader.integer()
            leaves[gaussians.starts[state] + reader.integer()] = leaf
        reader.expect("</CLASS>")
    return parents, leaves


def read_tree_transforms(path: Path) -> Iterator[tuple[str, Floats, Integers]]:
    """For each key: transforms shaped (count, dimension, dimension + 1), and each leaf's transform or -1."""
    reader = Reader(path.read_bytes(), path)
    while not reader.at_end:
        key = reader.token()
        reader.expect()
        kind = reader.token()  # of MLLR or of fMLLR
        reader.expect("<NUMXFORMS>")
        count = reader.integer()
        reader.expect("<DIMENSION>")
        reader.integer()
        transforms = []
        for _ in range(count):
            reader.expect("<XFORM>")
            transforms.append(reader.floats())
        reader.expect("<BCLASS2XFORMS>")
        yield key, np.array(transforms), reader.integers()
        reader.expect(kind.replace("<", "</"))
