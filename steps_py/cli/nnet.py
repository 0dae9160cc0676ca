from pathlib import Path

from steps_py.cli.parsing import step_command
from steps_py.jobs.launcher import Jobs
from steps_py.options import Device
from steps_py.steps.nnet.forward import ForwardOptions, forward
from steps_py.steps.nnet.options import HybridAugmentation, HybridOptions, NetworkOptions
from steps_py.steps.nnet.train import NetworkRequest, train_nnet


@step_command("train-nnet", "DATA LANG ALIGNMENTS OUT")
def train(
    data: Path,
    lang: Path,
    alignments: Path,
    out: Path,
    network: NetworkOptions,
    options: HybridOptions,
    augmentation: HybridAugmentation,
    device: Device,
    jobs: Jobs,
) -> None:
    """Train a neural acoustic model.

    ALIGNMENTS may come from other features of the same utterances. conf/nnet has files for --config.
    """
    train_nnet(NetworkRequest(data, lang, alignments, out, network, options, augmentation, device.device), jobs)


@step_command("forward", "MODEL DATA OUT")
def outputs(model: Path, data: Path, out: Path, options: ForwardOptions, device: Device, jobs: Jobs) -> None:
    """Write a network's outputs as a data directory's features."""
    forward(model, data, out, options, device.device, jobs)
