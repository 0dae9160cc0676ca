"""train-deltas, train-lda-mllt and train-sat: context-dependent models from another model's alignments."""

import shlex
from collections.abc import Callable, Iterator, Sequence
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
from steps_py.options import option
from steps_py.steps.gmm import estimation_tasks as tasks
from steps_py.steps.gmm.aligned_data import AlignedData
from steps_py.steps.gmm.alignment_tasks import AlignOptions
from steps_py.steps.gmm.trainer import Schedule, Trainer
from steps_py.steps.gmm.transcribed import Transcribed

# At Kaldi's 0.01 the halves of a split Gaussian would take many iterations to part.
SPLIT_DISTANCE = 0.2


@dataclass(frozen=True)
class TriphoneOptions(AlignOptions):
    num_iters: int = option(10, "Iterations.", low=2)
    realign_iters: Sequence[int] = option((4, 9), "Iterations that realign.")
    max_iter_inc: int = option(6, "Last iteration that adds Gaussians.", low=1)
    power: float = option(0.25, "A state's share of Gaussians goes with its count to this power.", low=0)
    cluster_thresh: float = option(-1.0, "Threshold for merging leaves of the tree; -1 picks one.")
    context_opts: str = option("", "Flags for the phone context, such as --context-width=2 --central-position=1.")


@dataclass(frozen=True)
class DeltaOptions(TriphoneOptions):
    cmvn_opts: str | None = option(None, "Flags for apply-cmvn. The default is those of the alignments.")
    delta_opts: str = option("", "Flags for add-deltas.")


@dataclass(frozen=True)
class LdaMlltOptions(TriphoneOptions):
    cmvn_opts: str | None = option(None, "Flags for apply-cmvn. The default is those of the alignments.")
    splice_opts: str = option("", "Flags for splice-feats, such as --left-context=3 --right-context=3.")
    dim: int = option(40, "Dimension after LDA.", low=1)
    mllt_iters: Sequence[int] = option((2, 3, 5), "Iterations that update the MLLT matrix.")


@dataclass(frozen=True)
class SatOptions(TriphoneOptions):
    num_iters: int = option(14, "Iterations.", low=2)
    realign_iters: Sequence[int] = option((5, 11), "Iterations that realign.")
    max_iter_inc: int = option(9, "Last iteration that adds Gaussians.", low=1)
    power: float = option(0.2, "A state's share of Gaussians goes with its count to this power.", low=0)
    fmllr_iters: Sequence[int] = option((2, 6), "Iterations that update the speaker transforms.")


@dataclass(frozen=True)
class Request:
    """The positional arguments that the three steps share."""

    leaves: int
    gaussians: int
    data: Path
    lang: Path
    alignments: Path
    out: Path


@dataclass(frozen=True)
class _Start:
    """Where each step's own work begins."""

    request: Request
    data: AlignedData
    source: ModelDir
    directory: DataDir

    def new_trainer(self, options: TriphoneOptions) -> Trainer:
        context = shlex.split(options.context_opts)
        return Trainer.with_new_tree(self.data, self.source.model, self.request.leaves, options.cluster_thresh, context)

    def cmvn(self, asked: str | None) -> str:
        return self.source.processing.cmvn_opts if asked is None else asked

    def train(self, trainer: Trainer, options: TriphoneOptions, adapt: Callable[[int], None] | None = None) -> None:
        schedule = Schedule(
            options.num_iters, options.realign_iters, options.max_iter_inc, options.power, SPLIT_DISTANCE
        )
        trainer.train(schedule, self.request.gaussians, adapt)


@contextmanager
def _start(name: str, request: Request, options: TriphoneOptions, jobs: Jobs) -> Iterator[_Start | None]:
    if request.gaussians < request.leaves:
        raise UserError(f"{request.gaussians} Gaussians are fewer than {request.leaves} leaves. Leaves come first.")
    corpus, source = Transcribed(request.data, request.lang), ModelDir(request.alignments)
    corpus.lang.check_phones_of(source.path)
    source.require_gmm(name)
    cure = "Give the output of `steps-py align`, or of training on the same data."
    archives = numbered_files(source.path, "ali.{}.gz", cure)
    # Only SAT goes on with the source's features; the others just take its state sequences.
    is_sat = isinstance(options, SatOptions)
    transforms = numbered_files(source.path, "trans.{}", cure) if is_sat and (source.path / "trans.1").exists() else []
    inputs = corpus.digests() | {"model": source.digest(), "alignments": content_digest([*archives, *transforms])}
    output = StepOutput(request.out, "final.mdl", model_dir.STALE, sources=[request.data, request.lang, source.path])
    settings = {"leaves": request.leaves, "gaussians": request.gaussians, **vars(options)}
    with open_step(
        name, output, settings, inputs, jobs, check=lambda: corpus.check(source if is_sat else None)
    ) as step:
        if not step:
            yield None
            return
        data = AlignedData(step, corpus.lang, corpus.shards(step, jobs.nj), options)
        data.import_alignments(source.path, archives, transforms)
        yield _Start(request, data, source, corpus.data)


def train_deltas(request: Request, options: DeltaOptions, jobs: Jobs) -> None:
    with _start("train-deltas", request, options, jobs) as start:
        if start:
            processing = Processing(start.cmvn(options.cmvn_opts), options.delta_opts)
            start.data.store_features(processing)
            trainer = start.new_trainer(options)
            start.train(trainer, options)
            trainer.publish(processing, start.directory)


def train_lda_mllt(request: Request, options: LdaMlltOptions, jobs: Jobs) -> None:
    with _start("train-lda-mllt", request, options, jobs) as start:
        if not start:
            return
        data, step, old_model = start.data, start.data.step, start.source.model
        spliced = Processing(start.cmvn(options.cmvn_opts), splice_opts=options.splice_opts, spliced=True)
        folders = data.gather(
            "lda_stats",
            lambda p: call(tasks.accumulate_lda, p.shard.folder, spliced, old_model, p.alignments, data.silence),
        )
        lda = step.run_one("lda", call(tasks.estimate_lda, [f / tasks.STATISTICS for f in folders], options.dim)).folder
        step.keep(lda / "full.mat")
        matrix = lda / tasks.MATRIX
        data.store_features(replace(spliced, matrix=matrix))
        trainer = start.new_trainer(options)

        def update_mllt(iteration: int) -> None:
            nonlocal matrix
            if iteration in options.mllt_iters:
                matrix = _update_mllt(trainer, matrix, iteration)

        start.train(trainer, options, update_mllt)
        trainer.publish(replace(spliced, matrix=matrix), start.directory)


def _update_mllt(trainer: Trainer, matrix: Path, iteration: int) -> Path:
    data, model = trainer.data, trainer.model
    folders = data.gather(
        f"mllt_stats.{iteration}", lambda p: call(tasks.accumulate_mllt, model, p.features, p.alignments, data.silence)
    )
    estimate = call(tasks.estimate_mllt, model, matrix, [folder / tasks.STATISTICS for folder in folders])
    mllt = trainer.step.run_one(f"mllt.{iteration}", estimate).folder
    trainer.model = mllt / tasks.MODEL
    for part, done in data.each(
        f"feats.{iteration}", lambda p: call(tasks.transform_features, mllt / "change", p.features)
    ):
        data.replace_features(part, done.folder, keep_unadapted=False)
    return mllt / tasks.MATRIX


def train_sat(request: Request, options: SatOptions, jobs: Jobs) -> None:
    with _start("train-sat", request, options, jobs) as start:
        if not start:
            return
        data, source = start.data, start.source
        data.store_features(source.processing)
        if not data.apply_imported_transforms():
            data.update_fmllr("fmllr.0", source.first_pass_model, source.model)
        trainer = start.new_trainer(options)

        def update_fmllr(iteration: int) -> None:
            if iteration in options.fmllr_iters:
                data.update_fmllr(f"fmllr.{iteration}", trainer.model, trainer.model)

        start.train(trainer, options, update_fmllr)
        folders = data.gather(
            "acc.first_pass",
            lambda p: call(tasks.accumulate_two_streams, trainer.model, p.features, p.unadapted_features, p.alignments),
        )
        twin = trainer.estimate("update.first_pass", folders, flags(remove_low_count_gaussians=False))
        data.step.keep(twin.folder / tasks.MODEL, "final.alimdl")
        data.step.copy(source.path, ["full.mat"])
        trainer.publish(source.processing, start.directory)
