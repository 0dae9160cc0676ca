"""The task that estimates some owners' adaptations."""

from pathlib import Path

from steps_py.recognition.adaptation_options import AdaptOptions
from steps_py.recognition.mllr import Adapter, Observations, OwnersAdaptation


def estimate(
    folder: Path, model: Path, phones: Path, tree: Path, owners: dict[str, Observations], options: AdaptOptions
) -> dict[str, OwnersAdaptation]:
    return Adapter(model, phones).estimate(folder, tree, owners, options)
