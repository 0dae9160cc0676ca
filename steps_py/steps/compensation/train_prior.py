"""train-prior: the mixture of clean speech that compensation rests on."""

from dataclasses import dataclass
from pathlib import Path

from steps_py.errors import UserError
from steps_py.files import format_lines, write_atomically
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import Chain, Stage
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.programs import flags, run
from steps_py.kaldi.shards import write_shards
from steps_py.kaldi.stored_features import features_digest
from steps_py.options import option
from steps_py.recognition.log_mel import cepstra_of, log_mel_stage

PRIOR = "final.dubm"
FRAMES_FOR_EACH_GAUSSIAN = 20


@dataclass(frozen=True)
class PriorOptions:
    num_gauss: int = option(256, "Gaussians.", low=2, high=4096)
    num_frames: int = option(100_000, "Train on a random sample of this many frames.", low=100)
    num_iters: int = option(20, "EM iterations; Gaussians are added during the first half.", low=2)


def train_prior(data_dir: Path, out: Path, options: PriorOptions, jobs: Jobs) -> None:
    data = DataDir(data_dir)
    inputs = {"features": features_digest(data)}
    stage = log_mel_stage(data.read_chain().features, data_dir)
    frames = min(options.num_frames, sum(data.frame_counts().values()))
    if frames < FRAMES_FOR_EACH_GAUSSIAN * options.num_gauss:
        raise UserError(
            f"{frames:.0f} frames of {data_dir} are too few for {options.num_gauss} Gaussians. Lower --num-gauss."
        )
    with open_step("train-prior", StepOutput(out, PRIOR, sources=[data_dir]), options, inputs, jobs) as step:
        if step:
            [shard] = write_shards(data, [data.utterances], step.work / "shards")
            fitted = step.run_one("prior", call(fit_prior, shard.folder, stage, options))
            step.keep(fitted.folder / PRIOR)
            Chain(features=[stage]).write(step.staging)


def fit_prior(folder: Path, shard: Path, stage: Stage, options: PriorOptions) -> None:
    from steps_py.algorithms.compensation.features import prior_domain

    _, projection = prior_domain(cepstra_of(stage))
    matrix = write_atomically(folder / "projection", f"[\n{format_lines(projection.tolist())}]\n")
    settings = flags(**vars(options), num_gauss_init=options.num_gauss // 2, num_threads=1)
    run(
        ["transform-feats", matrix, f"scp:{shard}/feats.scp", "ark:-"],
        ["gmm-global-init-from-feats", *settings, "ark:-", folder / PRIOR],
    )
