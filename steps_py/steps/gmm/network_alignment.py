"""Forced alignment with a network."""

from pathlib import Path

from steps_py.jobs.task import Call, call_by_name
from steps_py.steps.gmm.aligned_data import AlignedData, JobFiles

# Called by name, since importing it would load torch into the process that only submits the jobs.
_ALIGN_SHARD = "steps_py.steps.nnet.running_tasks:align_shard"


def align_with_network(data: AlignedData, name: str, model_dir: Path, transitions: Path, device: str) -> None:
    def align_part(part: JobFiles) -> Call[list[str]]:
        return call_by_name(
            _ALIGN_SHARD,
            features=part.features,
            graphs=part.graphs,
            model_dir=model_dir,
            transitions=transitions,
            device=device,
            options=data.options,
        )

    data.align_by(name, align_part)
