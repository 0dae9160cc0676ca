"""The tasks of make-tandem."""

import subprocess
from pathlib import Path

from steps_py.kaldi.binary import read_matrices, write_matrix
from steps_py.kaldi.programs import Command, Pipeline
from steps_py.kaldi.tables import Table
from steps_py.recognition.experts import ChosenExperts
from steps_py.recognition.features.from_networks import mean_log_posteriors
from steps_py.steps.data.derived import STORE, frame_counts
from steps_py.steps.decoding.tasks import pasting_command


def estimate_klt(folder: Path, experts: ChosenExperts, tables: list[Path], dimension: int, name: str) -> None:
    _feed(folder, experts, tables, ["est-pca", f"--dim={dimension}", "--normalize-mean=true", "ark:-", name])


def transform(folder: Path, experts: ChosenExperts, tables: list[Path], klt: Path) -> Table:
    _feed(folder, experts, tables, ["transform-feats", klt, "ark:-", "ark:-"], STORE)
    return frame_counts(folder)


def _feed(folder: Path, experts: ChosenExperts, tables: list[Path], *commands: Command) -> None:
    with (
        Pipeline(pasting_command(tables), stdout=subprocess.PIPE) as source,
        Pipeline(*commands, feed=True, cwd=folder) as sink,
    ):
        for key, frames in read_matrices(source.stdout):
            write_matrix(sink.stdin, key, len(frames), [mean_log_posteriors(experts, key, frames)])
