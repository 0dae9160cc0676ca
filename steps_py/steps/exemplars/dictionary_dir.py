"""Loading a dictionary that make-exemplars wrote, for programs that enhance arrays."""

from steps_py.kaldi.exemplar_files import load_dictionary

__all__ = ["load_dictionary"]
