"""A coupled dictionary: atoms of the input space, and STFT atoms cut from the same audio."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.exemplars.spaces import Space

_RANKS = {"mel": 128, "dft": 256, "ms": 256}


@dataclass(frozen=True)
class Dictionary:
    """Speech atoms come first."""

    space: Space
    frames: int  # in an atom
    speech_atoms: int
    band_scales: Tensor  # (bands,), applied to atoms and observations alike
    inputs: Tensor  # (atoms, frames * bands), of unit length
    outputs: Tensor  # (atoms, frames * bins); for dft these are the inputs, band scales and all
    sums: Tensor  # (atoms,), of the inputs
    basis: Tensor  # (frames * bands, rank): the directions in which the inputs differ most
    projected: Tensor  # (atoms, rank): the inputs in that basis


def couple(space: Space, frames: int, speech_atoms: int, inputs: Floats, outputs: Floats | None) -> Dictionary:
    """Normalise exemplars in place. An output atom is scaled as its input atom is, or they would not be coupled."""

    def to_unit_length() -> None:
        lengths = np.sqrt(np.einsum("ij,ij->i", inputs, inputs))[:, None] + np.float32(1e-30)
        for atoms in (inputs, outputs):
            if atoms is not None:
                atoms /= lengths

    to_unit_length()
    by_band = inputs[:speech_atoms].reshape(speech_atoms * frames, -1)
    levels = np.sqrt(np.einsum("ij,ij->j", by_band, by_band) / len(by_band))
    # Bands that the speech lacks, as above a telephone's, must not be blown up.
    scales = 1 / np.maximum(levels, 1e-3 * levels.max())
    inputs *= np.tile(scales, frames)
    to_unit_length()
    atoms = torch.from_numpy(inputs)
    sums = atoms.sum(1)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        sample = slice(None, None, -(-len(atoms) // 8000))
        shapes = atoms[sample] / sums[sample, None]
        basis = torch.svd_lowrank(shapes, min(_RANKS[space], *shapes.shape), niter=1)[2].contiguous()
    coupled = atoms if outputs is None else torch.from_numpy(outputs)
    return Dictionary(space, frames, speech_atoms, torch.from_numpy(scales), atoms, coupled, sums, basis, atoms @ basis)
