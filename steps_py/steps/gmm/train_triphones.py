"""train-deltas, train-lda-mllt and train-sat: context-dependent models from another model's alignments."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from steps_py.errors import UserError
from steps_py.jobs.digests import content_digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call
from steps_py.kaldi import model_dir
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.model_dir import ModelDir, numbered_files
from steps_py.kaldi.processing import Processing
from steps_py.kaldi.programs import flags
from steps_py.steps.gmm import estimation_tasks as tasks
from steps_py.steps.gmm.aligned_data import AlignedData
from steps_py.steps.gmm.trainer import GmmTrainer, Schedule, estimate_model
from steps_py.steps.gmm.transcribed import Transcribed
from steps_py.steps.gmm.triphone_options import DeltaOptions, LdaMlltOptions, SatOptions, TriphoneOptions

# At Kaldi's 0.01 the halves of a split Gaussian would take many iterations to part.
SPLIT_DISTANCE = 0.2


@dataclass(frozen=True)
class TriphoneArguments:
    """The positional arguments that the three steps share."""

    leaves: int
    gaussians: int
    data: Path
    lang: Path
    alignments: Path
    out: Path


@dataclass(frozen=True)
class _TriphoneTraining:
    """An open step, whose data has the alignments of `source` and no features yet."""

    arguments: TriphoneArguments
    data: AlignedData
    source: ModelDir
    directory: DataDir

    def new_trainer(self, options: TriphoneOptions) -> GmmTrainer:
        context = shlex.split(options.context_opts)
        return GmmTrainer.with_new_tree(
            self.data, self.source.model, self.arguments.leaves, options.cluster_thresh, context
        )

    def cmvn_opts(self, asked: str | None) -> str:
        return self.source.processing.cmvn_opts if asked is None else asked

    def train(self, trainer: GmmTrainer, options: TriphoneOptions, adapt: Callable[[int], None] | None = None) -> None:
        schedule = Schedule(
            options.num_iters, options.realign_iters, options.max_iter_inc, options.power, SPLIT_DISTANCE
        )
        trainer.train(schedule, self.arguments.gaussians, adapt)


@contextmanager
def _open_training(
    name: str, arguments: TriphoneArguments, options: TriphoneOptions, jobs: Jobs
) -> Iterator[_TriphoneTraining | None]:
    """Yields None if the output is up to date."""
    if arguments.gaussians < arguments.leaves:
        raise UserError(f"{arguments.gaussians} Gaussians are fewer than {arguments.leaves} leaves. Leaves come first.")
    corpus = Transcribed(arguments.data, arguments.lang)
    source = ModelDir(arguments.alignments)
    corpus.lang.check_phones_of(source.path)
    # Only SAT goes on with the source's features; the others just take its state sequences.
    is_sat = isinstance(options, SatOptions)
    if source.header.network_kind and not is_sat:
        source.require_full_rate(name)
    else:
        source.require_gmm(name)
    cure = "Give the output of `steps-py align`, or of training on the same data."
    archives = numbered_files(source.path, "ali.{}.gz", cure)
    transforms = []
    if is_sat and (source.path / "trans.1").exists():
        transforms = numbered_files(source.path, "trans.{}", cure)
    inputs = corpus.digests() | {"model": source.digest(), "alignments": content_digest([*archives, *transforms])}
    sources = [arguments.data, arguments.lang, source.path]
    output = StepOutput(arguments.out, "final.mdl", model_dir.STALE, sources=sources)
    settings = {"leaves": arguments.leaves, "gaussians": arguments.gaussians, **vars(options)}

    def check() -> None:
        corpus.check(source if is_sat else None)

    with open_step(name, output, settings, inputs, jobs, check=check) as step:
        if not step:
            yield None
            return
        data = AlignedData(step, corpus.lang, corpus.shards(step, jobs.nj), options)
        data.import_alignments(source.path, archives, transforms)
        yield _TriphoneTraining(arguments, data, source, corpus.data)


def train_deltas(arguments: TriphoneArguments, options: DeltaOptions, jobs: Jobs) -> None:
    with _open_training("train-deltas", arguments, options, jobs) as training:
        if training:
            processing = Processing(training.cmvn_opts(options.cmvn_opts), options.delta_opts)
            training.data.store_features(processing)
            trainer = training.new_trainer(options)
            training.train(trainer, options)
            trainer.publish(processing, training.directory)


def train_lda_mllt(arguments: TriphoneArguments, options: LdaMlltOptions, jobs: Jobs) -> None:
    with _open_training("train-lda-mllt", arguments, options, jobs) as training:
        if not training:
            return
        spliced = Processing(training.cmvn_opts(options.cmvn_opts), splice_opts=options.splice_opts, spliced=True)
        matrix = _estimate_lda(training.data, spliced, training.source.model, options.dim)
        training.data.store_features(replace(spliced, matrix=matrix))
        trainer = training.new_trainer(options)

        def update_mllt(iteration: int) -> None:
            nonlocal matrix
            if iteration in options.mllt_iters:
                matrix = _update_mllt(trainer, matrix, iteration)

        training.train(trainer, options, update_mllt)
        trainer.publish(replace(spliced, matrix=matrix), training.directory)


def _estimate_lda(data: AlignedData, spliced: Processing, model: Path, dimension: int) -> Path:
    calls = [
        call(tasks.accumulate_lda, part.shard.folder, spliced, model, part.alignments, data.silence)
        for part in data.aligned_parts
    ]
    statistics = data.gather_statistics("lda_stats", calls)
    folder = data.step.run_one("lda", call(tasks.estimate_lda, statistics, dimension)).folder
    data.step.keep(folder / "full.mat")
    return folder / tasks.MATRIX


def _update_mllt(trainer: GmmTrainer, matrix: Path, iteration: int) -> Path:
    """Transform the model and the stored features, and return the matrix that now makes those features."""
    data = trainer.data
    calls = [
        call(tasks.accumulate_mllt, trainer.model, part.features, part.alignments, data.silence)
        for part in data.aligned_parts
    ]
    statistics = data.gather_statistics(f"mllt_stats.{iteration}", calls)
    estimate = call(tasks.estimate_mllt, trainer.model, matrix, statistics)
    folder = trainer.step.run_one(f"mllt.{iteration}", estimate).folder
    trainer.model = folder / tasks.MODEL
    data.transform_features(f"feats.{iteration}", folder / "change")
    return folder / tasks.MATRIX


def train_sat(arguments: TriphoneArguments, options: SatOptions, jobs: Jobs) -> None:
    with _open_training("train-sat", arguments, options, jobs) as training:
        if not training:
            return
        data = training.data
        source = training.source
        data.store_features(source.processing)
        if not data.apply_imported_transforms():
            data.update_fmllr("fmllr.0", source.first_pass_model, source.model)
        trainer = training.new_trainer(options)

        def update_fmllr(iteration: int) -> None:
            if iteration in options.fmllr_iters:
                data.update_fmllr(f"fmllr.{iteration}", trainer.model, trainer.model)

        training.train(trainer, options, update_fmllr)
        data.step.keep(_estimate_first_pass_model(data, trainer.model), "final.alimdl")
        data.step.copy(source.path, ["full.mat"])
        trainer.publish(source.processing, training.directory)


def _estimate_first_pass_model(data: AlignedData, model: Path) -> Path:
    """The same Gaussians, fitted to features without a transform, for speakers who have none yet."""
    calls = [
        call(tasks.accumulate_two_streams, model, part.features, part.unadapted_features, part.alignments)
        for part in data.aligned_parts
    ]
    statistics = data.gather_statistics("acc.first_pass", calls)
    # The first-pass model picks Gaussians for the other one, so both must have the same.
    options = flags(remove_low_count_gaussians=False)
    return estimate_model(data.step, "update.first_pass", model, statistics, options).folder / tasks.MODEL
