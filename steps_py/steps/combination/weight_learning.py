"""The task that learns the experts' weights from aligned posteriors."""

import subprocess
from pathlib import Path

import numpy as np

from steps_py.algorithms.posterior_rules import learn_weights
from steps_py.errors import UserError
from steps_py.kaldi.binary import read_matrices
from steps_py.kaldi.programs import Pipeline, gunzipped, run
from steps_py.kaldi.transitions import read_alignments
from steps_py.recognition.scorers.posteriors import Rule
from steps_py.steps.decoding.tasks import pasting_command


def learn(folder: Path, rule: Rule, tables: list[Path], archives: list[Path], transitions: Path) -> list[float]:
    run(["ali-to-pdf", transitions, f"ark:{gunzipped(*archives)}", f"ark:{folder / 'pdfs'}"])
    states = dict(read_alignments(folder / "pdfs"))
    of_aligned_states = []
    with Pipeline(pasting_command(tables), stdout=subprocess.PIPE) as source:
        for key, frames in read_matrices(source.stdout):
            if key not in states:
                continue
            if len(states[key]) != len(frames):
                raise UserError(
                    f"the alignment of {key} is not on the frames of its posteriors. Align with the network."
                )
            posteriors, _ = rule.terms(key, frames)
            of_aligned_states.append(posteriors[np.arange(len(frames)), :, states[key]])
    if not of_aligned_states:
        raise UserError("--alignments has none of the utterances of --learn-from.")
    weights = learn_weights(np.concatenate(of_aligned_states).astype(float))
    return [round(float(weight), 6) for weight in weights]
