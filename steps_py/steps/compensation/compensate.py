"""compensate: features with the noise taken out, by VPS, VTS or CDCN."""

import subprocess
from pathlib import Path

from steps_py.errors import UserError, require
from steps_py.files import digest, write_delimited
from steps_py.jobs.digests import content_digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call, report_progress
from steps_py.kaldi.chain import Chain, Stage, check_same_features, read_chain
from steps_py.kaldi.datadir import DataDir, format_data_dir
from steps_py.kaldi.programs import Pipeline
from steps_py.kaldi.shards import write_shards
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.stored_features import features_digest
from steps_py.recognition.log_mel import log_mel_stage
from steps_py.recognition.options import CompensateOptions
from steps_py.steps.compensation.train_prior import PRIOR
from steps_py.steps.data.feature_store import STORE_FEATURES, publish_features
from steps_py.steps.data.output import data_output, referenced_files, stage_files
from steps_py.steps.provenance import current_chain

Row = dict[str, str | int | float]


def compensate(prior_dir: Path, source: Path, out: Path, options: CompensateOptions, jobs: Jobs) -> None:
    prior = require(prior_dir / PRIOR, "`steps-py train-prior` writes it.").absolute()
    data = DataDir(source)
    features = features_digest(data)
    chain = current_chain(data)
    stage = log_mel_stage(chain.features, source)
    prior_stage = log_mel_stage(read_chain(prior_dir).features, prior_dir)
    check_same_features([stage], source, [prior_stage], prior_dir)
    if chain.feature_stages:
        raise UserError(f"{source} has been through {chain.feature_stages[0].name} already. Give the plain features.")
    tables = data.subset(data.utterances)
    for name in ("feats.scp", "cmvn.scp"):
        tables.pop(name, None)
    texts = format_data_dir(tables) | data.plain_files(data.utterances)
    inputs = {"features": features, "prior": content_digest([prior]), "tables": digest([texts, out.resolve()])}
    entry = Stage.of("compensate", vars(options) | {"features": stage}, {"prior": prior})
    output = data_output(out, [source, prior_dir, *data.archives, *referenced_files(tables)])
    with open_step("compensate", output, options, inputs, jobs) as step:
        if not step:
            return
        shards = write_shards(data, even_parts(data.utterances, jobs.nj), step.work / "shards")
        calls = [call(compensate_shard, shard.folder, entry) for shard in shards]
        parts = step.run("compensate", calls, len(data.utterances))
        stage_files(step, texts)
        publish_features(step, [part.folder for part in parts], data, Chain(features=[stage], feature_stages=[entry]))
        diagnostics = []
        for part in parts:
            diagnostics.extend(part.value)
        write_delimited(step.staging / "diagnostics.tsv", diagnostics)


def compensate_shard(folder: Path, shard: Path, entry: Stage) -> list[Row]:
    from steps_py.kaldi.binary import read_matrices, write_matrix
    from steps_py.recognition.features.compensation import Compensation
    from steps_py.recognition.loading import Loader

    compensator = Loader().stage(entry, Compensation).compensator
    rows: list[Row] = []
    with (
        Pipeline(["copy-feats", f"scp:{shard}/feats.scp", "ark:-"], stdout=subprocess.PIPE) as source,
        Pipeline(["copy-feats", "--compress=true", *STORE_FEATURES], feed=True, cwd=folder) as sink,
    ):
        for key, frames in read_matrices(source.stdout):
            clean, row = compensator(frames)
            write_matrix(sink.stdin, key, len(clean), [clean])
            rows.append({"id": key, **row})
            report_progress(key)
    return rows
