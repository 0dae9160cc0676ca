"""forward: a network's outputs as the features of a new data directory."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from steps_py.errors import UserError
from steps_py.files import digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import content_digest
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call_by_name
from steps_py.kaldi.chain import Chain, Stage
from steps_py.kaldi.model_dir import ModelDir
from steps_py.kaldi.shards import write_shards
from steps_py.kaldi.split import even_parts
from steps_py.options import option
from steps_py.steps.data.derived import Streams
from steps_py.steps.gmm.decode_tasks import Features
from steps_py.steps.gmm.speaker_transforms import joined_transforms
from steps_py.steps.nnet.decode import transform_files


@dataclass(frozen=True)
class ForwardOptions:
    output: Literal["likelihoods", "posteriors", "log-posteriors", "bottleneck"] = option(
        "likelihoods", "What to write. likelihoods are log posteriors less log priors."
    )
    transform_dir: Path | None = option(None, "For a network on fMLLR features: a SAT decode or alignment of DATA.")


def forward(model_dir: Path, data_dir: Path, out: Path, options: ForwardOptions, device: str, jobs: Jobs) -> None:
    model, streams = ModelDir(model_dir), Streams([data_dir])
    if not model.network:
        raise UserError(f"{model_dir} has no network. Give an output of `steps-py train-nnet`.")
    data, files = streams.first, transform_files(model, options.transform_dir)
    inputs = streams.digests() | {
        "model": model.digest(),
        "transforms": content_digest(files),
        "place": digest(out.resolve()),
    }
    output = streams.output(out, model_dir)
    with open_step("forward", output, options, inputs, jobs, check=lambda: model.check_features(data)) as step:
        if not step:
            return
        transforms = joined_transforms(step, files, data)
        given = {"model_dir": model.path, "device": device, "quantity": options.output}
        task = "steps_py.steps.nnet.running_tasks:forward_shard"
        calls = [
            call_by_name(task, features=Features(shard.folder, model.processing, transforms), **given)
            for shard in write_shards(data, even_parts(data.utterances, jobs.nj), step.work / "shards")
        ]
        about = {"output": options.output, "model": inputs["model"], "experts": model.network.experts}
        about["states"] = content_digest([model.path / "tree", model.model])
        made = Stage("nnet", about, {"model": os.path.relpath(model.path, step.out)})
        streams.publish(step, "forward", calls, Chain(features=[made]), model.subsampling)
