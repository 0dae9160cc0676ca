"""decode for networks, and the speaker transforms that those on fMLLR features need."""

from dataclasses import replace
from pathlib import Path

from steps_py.errors import UserError
from steps_py.files import write_atomically
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import content_digest
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call_by_name
from steps_py.kaldi.chain import read_chain
from steps_py.kaldi.model_dir import ModelDir, numbered_files
from steps_py.kaldi.search import SearchOptions
from steps_py.steps.gmm.decoding import Decoding
from steps_py.steps.gmm.speaker_transforms import joined_transforms


def transform_files(model: ModelDir, transform_dir: Path | None) -> list[Path]:
    assert model.network
    if model.network.fmllr != bool(transform_dir):
        need = "was trained on fMLLR features, so it needs" if model.network.fmllr else "has no use for"
        raise UserError(f"the network in {model.path} {need} --transform-dir, a SAT decode or alignment of this data.")
    return numbered_files(transform_dir, "trans.{}", "Is it from a SAT model?") if transform_dir else []


def decode_with_network(
    decoding: Decoding, out: Path, search: SearchOptions, transform_dir: Path | None, device: str, jobs: Jobs
) -> None:
    files = transform_files(decoding.model, transform_dir)
    inputs = decoding.digests() | {"transforms": content_digest(files)}
    output = decoding.output(out, *filter(None, [transform_dir]))
    with open_step("decode", output, search, inputs, jobs, check=decoding.check) as step:
        if not step:
            return
        decoding.split(step, jobs.nj, jobs.nj)
        transforms = joined_transforms(step, files, decoding.data)
        given = {"model_dir": decoding.model.path, "device": device, "search": search}
        task = "steps_py.steps.nnet.running_tasks:decode_shard"
        decoding.search(
            step,
            "decode",
            lambda part, graph: call_by_name(task, features=replace(part, transforms=transforms), graph=graph, **given),
        )
        write_atomically(step.staging / "frame_subsampling_factor", f"{decoding.model.subsampling}\n")
        earlier = read_chain(transform_dir).moved(transform_dir, step.out).adaptation if transform_dir else []
        decoding.publish(step, search, earlier)
