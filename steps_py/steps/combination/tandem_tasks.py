"""The tasks of make-tandem."""

import subprocess
from pathlib import Path

import numpy as np

from steps_py.kaldi.binary import read_matrices, write_matrix
from steps_py.kaldi.programs import Command, Pipeline
from steps_py.kaldi.tables import Table
from steps_py.steps.combination.experts import Panel
from steps_py.steps.combination.tandem import KLT
from steps_py.steps.data.derived import STORE, frame_counts, side_by_side

# How unlikely a state is beyond this says nothing about the speech, but would rule the variance.
_LEAST_POSTERIOR = 1e-6


def _feed(folder: Path, panel: Panel, tables: list[Path], *commands: Command) -> None:
    with (
        Pipeline(side_by_side(tables), stdout=subprocess.PIPE) as source,
        Pipeline(*commands, feed=True, cwd=folder) as sink,
    ):
        for key, frames in read_matrices(source.stdout):
            write_matrix(
                sink.stdin, key, len(frames), [np.log(panel.posteriors(key, frames) + _LEAST_POSTERIOR).mean(axis=1)]
            )


def estimate_klt(folder: Path, panel: Panel, tables: list[Path], dimension: int) -> None:
    _feed(folder, panel, tables, ["est-pca", f"--dim={dimension}", "--normalize-mean=true", "ark:-", KLT])


def transform(folder: Path, panel: Panel, tables: list[Path], klt: Path) -> Table:
    _feed(folder, panel, tables, ["transform-feats", klt, "ark:-", "ark:-"], STORE)
    return frame_counts(folder)
