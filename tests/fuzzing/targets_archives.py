"""Kaldi's binary files, and the headers of audio files."""

import io
import struct

import numpy as np
import soundfile
from fuzzing.fuzzer import Target

from steps_py.algorithms.lattice import best_paths, near_best
from steps_py.kaldi.audio import Recording
from steps_py.kaldi.binary import read_matrices, read_vector
from steps_py.kaldi.gmm_files import parse_gaussians, read_regression_tree, read_tree_transforms
from steps_py.kaldi.lattices import parse_lattices
from steps_py.kaldi.posteriors import read_posteriors
from steps_py.kaldi.transitions import read_alignments

BINARY = b"\0B"


def encoded(*parts):
    """Tokens, numbers, lists of integers and arrays of floats, as Kaldi writes them."""
    content = b""
    for part in parts:
        if isinstance(part, str):
            content += f"{part} ".encode()
        elif isinstance(part, int):
            content += struct.pack("<bi", 4, part)
        elif isinstance(part, float):
            content += struct.pack("<bf", 4, part)
        elif isinstance(part, list):
            content += encoded(len(part)) + np.array(part, "<i4").tobytes()
        elif isinstance(part, np.ndarray):
            precision = "F" if part.dtype == np.float32 else "D"
            content += encoded(precision + ("V" if part.ndim == 1 else "M"), *part.shape) + part.tobytes()
        else:
            content += part
    return content


def lattice(key):
    """Two words side by side, and then a third."""
    arcs_by_state = [[(1, 0.5, 1), (2, 1.5, 1)], [(3, 0.25, 2)], []]
    content = encoded(key) + struct.pack("<ii6si16s", 2125659606, 6, b"vector", 16, b"compactlattice44")
    content += struct.pack("<iiQqqq", 2, 0, 3, 0, len(arcs_by_state), 0)
    for arcs in arcs_by_state:
        final_cost = np.inf if arcs else 0
        content += struct.pack("<ffiq", final_cost, final_cost, 0, len(arcs))
        for word, cost, target in arcs:
            content += struct.pack("<iiffii", word, word, cost, 10 * cost, 0, target)
    return content


def audio(container, subtype):
    file = io.BytesIO()
    soundfile.write(file, np.linspace(-0.5, 0.5, 24).reshape(12, 2), 16000, subtype, format=container)
    return file.getvalue()


VECTOR = np.ones(2, np.float32)
MATRIX = np.ones((2, 3), np.float32)
MIXTURE = encoded("<DiagGMM> <GCONSTS>", VECTOR, "<WEIGHTS>", VECTOR, "<MEANS_INVVARS>", MATRIX, "<INV_VARS>", MATRIX)
MIXTURE += encoded("</DiagGMM>")
MODEL = encoded(BINARY, "<TransitionModel> </TransitionModel> <DIMENSION>", 3, "<NUMPDFS>", 2, MIXTURE, MIXTURE)
TREE = encoded(
    BINARY, "<REGTREE> <NUMNODES>", 3, "<PARENTS>", [2, 2, 2], "</PARENTS> <BASECLASSES> <NUMBASECLASSES>", 2
)
TREE += encoded("<CLASS>", 0, 2, 0, 0, 0, 1, "</CLASS> <CLASS>", 1, 2, 1, 0, 1, 1, "</CLASS> </BASECLASSES>")
TRANSFORMS = encoded("a", BINARY, "<MLLRXFORM> <NUMXFORMS>", 2, "<DIMENSION>", 2, "<XFORM>", MATRIX, "<XFORM>", MATRIX)
TRANSFORMS += encoded("<BCLASS2XFORMS>", [0, 1], "</MLLRXFORM>")


def matrices(file):
    with file.open("rb") as stream:
        return list(read_matrices(stream))


def vector(file):
    with file.open("rb") as stream:
        return read_vector(stream, file)


def search_lattices(file):
    with file.open("rb") as stream:
        for _, found in parse_lattices(stream, file):
            best_paths([found], np.array([10.0]), np.array([0.5]))
            near_best(found, 10, 0.5, 4)


def samples(file):
    with Recording(str(file)) as recording:
        return recording.read(0, recording.length)


def target(name, content, read):
    def read_folder(folder):
        with np.errstate(all="ignore"):  # damaged numbers overflow
            return read(folder / name)

    return Target(name, {name: content}, read_folder)


GROUPS = {
    "archives": [
        target("matrices", encoded("a", BINARY, MATRIX, "b", BINARY, MATRIX.astype(float)), matrices),
        target("vector", encoded(BINARY, VECTOR.astype(float)), vector),
        target(
            "alignments", encoded("a", BINARY, 2, 7, 8, "b", BINARY, 1, 9), lambda file: list(read_alignments(file))
        ),
        target(
            "posteriors",
            encoded("a", BINARY, 2, 1, 7, 1.0, 2, 8, 0.5, 9, 0.5),
            lambda file: read_posteriors(f"{file}:2"),
        ),
        target("lattices", lattice("a") + lattice("b"), search_lattices),
        target("model", MODEL, lambda file: parse_gaussians(file.read_bytes(), file)),
        target("tree", TREE, lambda file: read_regression_tree(file, parse_gaussians(MODEL, "model"))),
        target("transforms", TRANSFORMS, lambda file: list(read_tree_transforms(file))),
        target("plain.wav", audio("WAV", "PCM_16"), samples),
        target("extensible.wav", audio("WAVEX", "FLOAT"), samples),
        target("plain.sph", audio("NIST", "PCM_16"), samples),
    ]
}
