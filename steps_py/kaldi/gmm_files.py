"""Kaldi's files for GMMs, regression trees and MLLR transforms."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.algorithms.compensation.corruption import Mixture
from steps_py.algorithms.gmm import StateGaussians
from steps_py.kaldi.binary import BinaryReader
from steps_py.kaldi.programs import output_of

_END_OF_TRANSITIONS = b"</TransitionModel> "


def read_gaussians(model: Path) -> StateGaussians:
    return parse_gaussians(output_of(["gmm-copy", "--binary=true", model, "-"]), model)  # the file itself may be text


def parse_gaussians(content: bytes, name: object) -> StateGaussians:
    """The Gaussians of a binary acoustic model."""
    reader = BinaryReader(io.BytesIO(content.partition(_END_OF_TRANSITIONS)[2]), name)
    reader.expect("<DIMENSION>")
    dimension = reader.count()
    reader.expect("<NUMPDFS>")
    states = [_read_one_mixture(reader) for _ in range(reader.count())]
    if not states:
        raise reader.damaged("it has no states")
    weights, means, precisions = zip(*states, strict=True)
    if any(state_means.shape[1] != dimension for state_means in means):
        raise reader.damaged("its states differ in dimension")
    starts = np.cumsum([0] + [len(state_weights) for state_weights in weights])
    return StateGaussians(np.concatenate(weights), np.concatenate(means), np.concatenate(precisions), starts)


def read_mixture(path: Path) -> Mixture:
    reader = BinaryReader(io.BytesIO(output_of(["gmm-global-copy", path, "-"])), path)
    reader.expect_binary_mark()
    weights, means, precisions = _read_one_mixture(reader)
    return Mixture(weights, means, 1 / precisions)


def _read_one_mixture(reader: BinaryReader) -> tuple[Floats, Floats, Floats]:
    """Weights, means and precisions."""
    reader.expect("<DiagGMM>", "<GCONSTS>")
    reader.floats(axes=1)
    reader.expect("<WEIGHTS>")
    weights = reader.floats(axes=1).astype(float)
    reader.expect("<MEANS_INVVARS>")
    scaled_means = reader.floats(axes=2).astype(float)
    reader.expect("<INV_VARS>")
    precisions = reader.floats(axes=2).astype(float)
    reader.expect("</DiagGMM>")
    if scaled_means.shape != precisions.shape or len(weights) != len(precisions):
        raise reader.damaged("the weights, means and variances of a mixture differ in number")
    return weights, scaled_means / precisions, precisions


def read_regression_tree(path: Path, gaussians: StateGaussians) -> tuple[Integers, Integers]:
    """Each node's parent, the leaves coming first and the root being its own; and each Gaussian's leaf."""
    reader = BinaryReader(io.BytesIO(path.read_bytes()), path)
    reader.expect_binary_mark()
    reader.expect("<REGTREE>", "<NUMNODES>")
    reader.count()
    reader.expect("<PARENTS>")
    parents = reader.integers()
    reader.expect("</PARENTS>", "<BASECLASSES>", "<NUMBASECLASSES>")
    leaves = np.zeros(len(gaussians.weights), int)
    sizes = np.diff(gaussians.starts)
    for _ in range(reader.count()):
        reader.expect("<CLASS>")
        leaf = reader.count()
        for _ in range(reader.count()):
            state = reader.count()
            member = reader.count()
            if state >= len(sizes) or member >= sizes[state]:
                raise reader.damaged("it has a Gaussian that the model lacks")
            leaves[gaussians.starts[state] + member] = leaf
        reader.expect("</CLASS>")
    return parents, leaves


def read_tree_transforms(path: Path) -> Iterator[tuple[str, Floats, Integers]]:
    """For each key: transforms shaped (count, dimension, dimension + 1), and each leaf's transform or -1."""
    reader = BinaryReader(io.BytesIO(path.read_bytes()), path)
    for key in reader.entries():
        opening = reader.token()  # of MLLR or of fMLLR
        reader.expect("<NUMXFORMS>")
        count = reader.count()
        reader.expect("<DIMENSION>")
        dimension = reader.count()
        transforms = []
        for _ in range(count):
            reader.expect("<XFORM>")
            transforms.append(reader.floats(axes=2))
            if transforms[-1].shape != (dimension, dimension + 1):
                raise reader.damaged(f"a transform of {key} has the wrong size")
        reader.expect("<BCLASS2XFORMS>")
        yield key, np.array(transforms), reader.integers()
        reader.expect(opening.replace("<", "</"))
