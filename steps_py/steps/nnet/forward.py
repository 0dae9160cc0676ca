"""forward: a network's outputs as the features of a new data directory."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from steps_py.errors import UserError
from steps_py.files import digest
from steps_py.jobs.digests import content_digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call_by_name
from steps_py.kaldi.chain import Chain, Stage
from steps_py.kaldi.model_dir import ModelDir
from steps_py.kaldi.shards import write_shards
from steps_py.kaldi.split import even_parts
from steps_py.options import option
from steps_py.steps.data.derived import Streams
from steps_py.steps.decoding.decode import transform_files
from steps_py.steps.decoding.earlier import adaptation_from
from steps_py.steps.decoding.entries import transforms_entry, with_model
from steps_py.steps.decoding.tasks import StoredUtterances, stored_source
from steps_py.steps.gmm.speaker_transforms import joined_transforms

_FORWARD = "steps_py.steps.nnet.running_tasks:forward_shard"


@dataclass(frozen=True)
class ForwardOptions:
    output: Literal["likelihoods", "posteriors", "log-posteriors", "bottleneck"] = option(
        "likelihoods", "What to write. likelihoods are log posteriors less log priors."
    )
    transform_dir: Path | None = option(None, "For a network on fMLLR features: a SAT decode or alignment of DATA.")


def forward(model_dir: Path, data_dir: Path, out: Path, options: ForwardOptions, device: str, jobs: Jobs) -> None:
    model = ModelDir(model_dir)
    if not model.network:
        raise UserError(f"{model_dir} has no network. Give an output of `steps-py train-nnet`.")
    streams = Streams([data_dir])
    data = streams.first
    given_transforms = transform_files(model, options.transform_dir)
    chain = with_model(streams.chains()[0], model)
    if options.transform_dir:
        chain = replace(chain, adaptation=[adaptation_from(options.transform_dir)])
    inputs = streams.digests() | {
        "model": model.digest(),
        "transforms": content_digest(given_transforms),
        "place": digest(out.resolve()),
        "chain": digest(chain),
    }
    output = streams.output(out, model_dir)
    with open_step("forward", output, options, inputs, jobs, check=lambda: model.check_features(data)) as step:
        if not step:
            return
        # A model that is trained on the outputs takes only those of which all this is the same.
        about = {
            "output": options.output,
            "model": inputs["model"],
            "experts": model.network.experts,
            "states": content_digest([model.path / "tree", model.model]),
        }
        transforms = joined_transforms(step, given_transforms, data)
        adaptation = [transforms_entry([transforms])] if transforms else []
        tail = Chain([], [stored_source()], model.processing.stages(), adaptation, chain.scorer)
        calls = []
        for shard in write_shards(data, even_parts(data.utterances, jobs.nj), step.work / "shards"):
            utterances = StoredUtterances.of_shard(shard.folder)
            entry = Stage.of("nnet", about, inputs=[tail])
            calls.append(call_by_name(_FORWARD, entry=entry, utterances=utterances, device=device))
        made = Chain(features=[Stage.of("nnet", about, inputs=[chain])])
        streams.publish(step, "forward", calls, made, model.subsampling)
