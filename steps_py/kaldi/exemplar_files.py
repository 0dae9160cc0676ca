"""A dictionary on disk: a description, and plain arrays that jobs map into memory and so share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from steps_py.errors import UserError, require
from steps_py.files import read_versioned, write_json

if TYPE_CHECKING:
    from steps_py.algorithms.exemplars.dictionary import CoupledDictionary

DESCRIPTION = "exemplars.json"
ARRAYS = ("band_scales", "inputs", "outputs", "sums", "basis", "projected")
VERSION = 1
_CURE = "Give an output of `steps-py make-exemplars`."


@dataclass(frozen=True)
class DictionaryDescription:
    space: Literal["mel", "dft", "ms"]
    rate: int
    frames: int
    speech_atoms: int
    noise_atoms: int
    version: int = VERSION


def read_description(directory: Path) -> DictionaryDescription:
    return read_versioned(require(directory / DESCRIPTION, _CURE), DictionaryDescription, VERSION)


def array_files(directory: Path, space: str) -> dict[str, Path]:
    files = {name: directory / f"{name}.npy" for name in ARRAYS}
    if space == "dft":
        files["outputs"] = files["inputs"]  # they are the same, and large
    return files


def write_dictionary(directory: Path, dictionary: "CoupledDictionary", rate: int) -> None:
    import numpy as np

    for name, path in array_files(directory, dictionary.space).items():
        if path.stem == name:  # else it shares another array's file
            np.save(path, getattr(dictionary, name).numpy())
    noise_atoms = len(dictionary.inputs) - dictionary.speech_atoms
    description = DictionaryDescription(dictionary.space, rate, dictionary.frames, dictionary.speech_atoms, noise_atoms)
    write_json(directory / DESCRIPTION, description)


def load_dictionary(directory: Path, device: str = "cpu") -> "tuple[CoupledDictionary, int]":
    """The dictionary, and the rate of the audio that it is for."""
    import numpy as np
    import torch

    from steps_py.algorithms.devices import open_device
    from steps_py.algorithms.exemplars.dictionary import CoupledDictionary

    description = read_description(directory)
    torch_device = open_device(device)
    arrays = {}
    for name, path in array_files(directory, description.space).items():
        try:
            # Copy-on-write satisfies torch, and nothing ever writes.
            mapped = np.load(require(path, _CURE), mmap_mode="c")
            arrays[name] = torch.from_numpy(mapped).to(torch_device)
        except (ValueError, EOFError, TypeError) as error:
            raise UserError(f"{path} is damaged ({error}). Run make-exemplars again.") from None
    sizes = {len(arrays[name]) for name in ("inputs", "outputs", "sums", "projected")}
    if sizes != {description.speech_atoms + description.noise_atoms}:
        raise UserError(f"the files in {directory} do not belong together. Run make-exemplars again.")
    return CoupledDictionary(
        description.space, description.frames, description.speech_atoms, **arrays
    ), description.rate
