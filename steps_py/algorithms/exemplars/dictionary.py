"""A coupled dictionary: atoms of the input space, and STFT atoms cut from the same audio."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.exemplars.spaces import Space
from steps_py.rounding import divide_up

_RANKS = {"mel": 128, "dft": 256, "ms": 256}
_MOST_ATOMS_FOR_THE_BASIS = 8000


@dataclass(frozen=True)
class CoupledDictionary:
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


def couple(space: Space, frames: int, speech_atoms: int, inputs: Floats, outputs: Floats | None) -> CoupledDictionary:
    """Make a dictionary from exemplars, which are normalised in place. Without `outputs`, the inputs serve as both."""
    _to_unit_length(inputs, outputs)
    band_scales = _band_scales(inputs[:speech_atoms].reshape(speech_atoms * frames, -1))
    inputs *= np.tile(band_scales, frames)
    _to_unit_length(inputs, outputs)
    atoms = torch.from_numpy(inputs)
    sums = atoms.sum(1)
    basis = _basis(atoms, sums, _RANKS[space])
    return CoupledDictionary(
        space=space,
        frames=frames,
        speech_atoms=speech_atoms,
        band_scales=torch.from_numpy(band_scales),
        inputs=atoms,
        outputs=atoms if outputs is None else torch.from_numpy(outputs),
        sums=sums,
        basis=basis,
        projected=atoms @ basis,
    )


def _to_unit_length(inputs: Floats, outputs: Floats | None) -> None:
    """An output atom is scaled as its input atom is, or they would not be coupled."""
    lengths = np.sqrt(np.einsum("ij,ij->i", inputs, inputs))[:, None] + np.float32(1e-30)  # einsum makes no copy
    inputs /= lengths
    if outputs is not None:
        outputs /= lengths


def _band_scales(speech_frames: Floats) -> Floats:
    """They make all bands of speech equally strong, so that the loud ones do not decide alone."""
    levels = np.sqrt(np.einsum("ij,ij->j", speech_frames, speech_frames) / len(speech_frames))
    # Bands that the speech lacks, as above a telephone's, must not be blown up.
    return np.asarray(1 / np.maximum(levels, 1e-3 * levels.max()))


def _basis(atoms: Tensor, sums: Tensor, rank: int) -> Tensor:
    step = divide_up(len(atoms), _MOST_ATOMS_FOR_THE_BASIS)
    shapes = atoms[::step] / sums[::step, None]
    # The SVD is randomised. Only the CPU's generator is touched, as the others would start CUDA on every GPU.
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        _, _, directions = torch.svd_lowrank(shapes, min(rank, *shapes.shape), niter=1)
    return directions.contiguous()
