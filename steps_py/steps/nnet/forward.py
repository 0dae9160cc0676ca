"""forward: a network's outputs as the features of a new data directory."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from steps_py.errors import UserError
from steps_py.files import digest, read_text, write_atomically
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import content_digest
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call_by_name
from steps_py.kaldi.chain import Chain, Stage, read_chain
from steps_py.kaldi.datadir import FEATURE_FILES, DataDir, format_data_dir
from steps_py.kaldi.model_dir import ModelDir
from steps_py.kaldi.shards import features_digest, write_shards
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.tables import write_table
from steps_py.options import option
from steps_py.steps.data.feature_store import publish_features
from steps_py.steps.data.output import data_output, stage_files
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
    model, data = ModelDir(model_dir), DataDir(data_dir)
    if not model.network:
        raise UserError(f"{model_dir} has no network. Give an output of `steps-py train-nnet`.")
    files = transform_files(model, options.transform_dir)
    tables = {name: table for name, table in data.subset(data.utterances).items() if name not in FEATURE_FILES}
    inputs = {"model": model.digest(), "features": features_digest(data), "tables": digest([tables, out.resolve()])}
    inputs["transforms"] = content_digest(files)
    output = data_output(out, [data_dir, model_dir, *data.archives])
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
        parts = step.run("forward", calls, len(data.utterances))
        stage_files(step, format_data_dir(tables))
        replace(read_chain(data_dir).moved(data_dir, step.out), features=[], feature_stages=[]).write(step.staging)
        made = Stage("nnet", {"output": options.output, "model": inputs["model"]})
        publish_features(step, [part.folder for part in parts], data, Chain(features=[made]))
        write_table(step.staging / "utt2num_frames", {key: n for part in parts for key, n in part.value.items()})
        shift = float(read_text(data_dir / "frame_shift")) if "frame_shift" in data else 0.01
        write_atomically(step.staging / "frame_shift", f"{shift * model.subsampling:g}\n")
