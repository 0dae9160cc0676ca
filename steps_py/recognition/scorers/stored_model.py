"""Building, saving and loading acoustic models. Weights are plain arrays, so a model file holds no code."""

import io
import zipfile
from bisect import bisect_left
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import nn

from steps_py.algorithms.nnet.model import AcousticModel
from steps_py.algorithms.nnet.networks import NETWORKS
from steps_py.errors import UserError, require
from steps_py.files import write_atomically
from steps_py.kaldi.network_files import DESCRIPTION, WEIGHTS, NetworkDescription, read_description
from steps_py.user_classes import installed_class

_WIDTH_STEP = 8
_CONFORMER_WIDTH_STEP = 32  # one attention head
_WIDEST = 16384


def network_class(name: str) -> type[nn.Module]:
    what = f"the network {name}" if ":" in name else f"the network {name} (ours are {', '.join(NETWORKS)})"
    return installed_class(NETWORKS.get(name.lower(), name), nn.Module, what)


def build_model(description: NetworkDescription) -> AcousticModel:
    kind = network_class(description.network)
    try:
        network = kind(description.inputs, description.outputs, **description.options)
        return AcousticModel(network, description.inputs, description.outputs, description.centred, description.heads)
    except (TypeError, ValueError, KeyError, RuntimeError) as error:
        settings = description.options or "its defaults"
        raise UserError(f"the network {description.network} does not work with {settings}: {error}") from None


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())


def with_parameters(description: NetworkDescription, wanted: int) -> NetworkDescription:
    """The same network at the width that comes nearest to this many parameters."""
    kind = network_class(description.network)
    step = _CONFORMER_WIDTH_STEP if description.network.lower() == "conformer" else _WIDTH_STEP

    def count(width: int) -> int:
        try:
            with torch.device("meta"):  # shapes without memory
                options = description.options | {"width": width}
                return count_parameters(kind(description.inputs, description.outputs, **options))
        except TypeError as error:
            raise UserError(f"--parameters needs a network that takes a width: {error}") from None

    widths = range(step, _WIDEST, step)
    above = bisect_left(widths, wanted, key=count)
    neighbours = widths[max(0, above - 1) : above + 1]
    width = min(neighbours, key=lambda width: abs(count(width) - wanted))
    return replace(description, options=description.options | {"width": width})


def save_weights(model: nn.Module, path: Path) -> None:
    content = io.BytesIO()
    np.savez(content, **{name: tensor.cpu().numpy() for name, tensor in model.state_dict().items()})
    write_atomically(path, content.getvalue())


def load_model(directory: Path, device: torch.device) -> tuple[AcousticModel, NetworkDescription]:
    require(directory / DESCRIPTION, f"Is {directory} an output of `steps-py train-nnet`?")
    description = read_description(directory)
    assert description
    model = build_model(description)
    load_weights(model, directory)
    return model.to(device).eval(), description


def load_weights(model: nn.Module, directory: Path) -> None:
    try:
        with np.load(require(directory / WEIGHTS, "Train the network again."), allow_pickle=False) as arrays:
            model.load_state_dict({name: torch.from_numpy(arrays[name]) for name in arrays})
    except (ValueError, RuntimeError, EOFError, TypeError, zipfile.BadZipFile) as error:
        raise UserError(f"{directory / WEIGHTS} is damaged or belongs to another network: {str(error)[:300]}") from None
