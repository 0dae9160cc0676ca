"""Tasks that run a trained network over one shard: for lattices, alignments or archives."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import torch

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.devices import open_device
from steps_py.algorithms.nnet.model import Quantity
from steps_py.errors import UserError
from steps_py.jobs.task import report_progress
from steps_py.kaldi.binary import read_matrices, write_matrix
from steps_py.kaldi.programs import Command, Pipeline, flags, gunzipped
from steps_py.kaldi.search import SearchOptions, make_lattices
from steps_py.kaldi.tables import read_table
from steps_py.steps.data.derived import STORE, frame_counts
from steps_py.steps.gmm.alignment_tasks import WRITE_ALIGNMENTS, AlignOptions, tolerating_no_alignment
from steps_py.steps.gmm.decode_tasks import Features
from steps_py.steps.nnet.stored_model import load_model


class _Runner:
    def __init__(self, model_dir: Path, device: str, quantity: Quantity, for_search: bool) -> None:
        self.model, description = load_model(model_dir, open_device(device))
        self.quantity, self.scale = quantity, description.scale if for_search else 1.0
        if quantity == "bottleneck" and not self.model.bottleneck_size:
            raise UserError(f"the network {description.network} returns no bottleneck.")

    def __call__(self, key: str, frames: Floats) -> Iterator[Floats]:
        for block in self.model.blocks(torch.tensor(frames), self.quantity):
            yield self.scale * block.numpy()

    def feed(self, features: list[Command], command: Command, folder: Path) -> None:
        with Pipeline(*features, stdout=subprocess.PIPE) as source, Pipeline(command, feed=True, cwd=folder) as sink:
            for key, frames in read_matrices(source.stdout):
                write_matrix(sink.stdin, key, -(-len(frames) // self.model.subsampling), self(key, frames))
                report_progress(key)


def decode_shard(
    folder: Path, features: Features, model_dir: Path, device: str, graph: Path, search: SearchOptions
) -> list[str]:
    runner = _Runner(model_dir, device, "likelihoods", for_search=True)
    transitions, subsampling = model_dir / "final.mdl", runner.model.subsampling
    return make_lattices(folder, features.commands, runner, transitions, graph, search, subsampling)


def align_shard(
    folder: Path, features: Path, graphs: Path, model_dir: Path, transitions: Path, device: str, options: AlignOptions
) -> list[str]:
    # A network is surer of itself than a GMM, so the usual beams would be narrow.
    beams = flags(beam=2 * options.beam, retry_beam=4 * max(options.beam, options.retry_beam), careful=options.careful)
    scales = flags(transition_scale=1.0, acoustic_scale=0.1, self_loop_scale=0.1)
    sources = [transitions, f"ark:{gunzipped(graphs)}", "ark:-", WRITE_ALIGNMENTS]
    runner = _Runner(model_dir, device, "likelihoods", for_search=True)
    with tolerating_no_alignment():
        runner.feed([["cat", features]], ["align-compiled-mapped", *beams, *scales, *sources], folder)
    return list(read_table(folder / "ali.scp"))


def forward_shard(folder: Path, features: Features, model_dir: Path, device: str, quantity: Quantity) -> dict[str, str]:
    _Runner(model_dir, device, quantity, for_search=False).feed(features.commands, STORE, folder)
    return frame_counts(folder)
