"""The task that joins cut exemplars into a dictionary."""

from pathlib import Path

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.exemplars.dictionary import couple
from steps_py.kaldi.exemplar_files import write_dictionary
from steps_py.steps.exemplars.options import DictionaryOptions
from steps_py.steps.exemplars.sampling import INPUTS, OUTPUTS


def assemble(folder: Path, parts: list[Path], options: DictionaryOptions, rate: int) -> None:
    def joined(name: str) -> Floats:
        values = np.concatenate([np.memmap(part / name, np.float32, "r") for part in parts])
        return np.asarray(values).reshape(options.speech_exemplars + options.noise_exemplars, -1)

    # DFT spectra are their own outputs.
    outputs = None if options.space == "dft" else joined(OUTPUTS)
    dictionary = couple(options.space, options.frames, options.speech_exemplars, joined(INPUTS), outputs)
    write_dictionary(folder, dictionary, rate)
