"""Forced alignment with a network."""

from pathlib import Path

from steps_py.jobs.task import call_by_name
from steps_py.steps.gmm.aligned_data import AlignedData


def align_with_network(data: AlignedData, name: str, model_dir: Path, transitions: Path, device: str) -> None:
    model = {"model_dir": model_dir, "transitions": transitions, "device": device, "options": data.options}
    task = "steps_py.steps.nnet.running_tasks:align_shard"
    data.align_by(name, lambda part: call_by_name(task, features=part.features, graphs=part.graphs, **model))
