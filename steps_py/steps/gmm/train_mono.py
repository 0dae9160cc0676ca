"""train-mono: monophones from a flat start."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from steps_py.jobs.launcher import Jobs
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import Step, open_step
from steps_py.jobs.task import call
from steps_py.kaldi import model_dir
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.processing import Processing
from steps_py.kaldi.programs import flags
from steps_py.kaldi.split import even_parts, evenly_spaced
from steps_py.options import option
from steps_py.steps.gmm import estimation_tasks as tasks
from steps_py.steps.gmm.aligned_data import AlignedData
from steps_py.steps.gmm.alignment_tasks import AlignOptions
from steps_py.steps.gmm.trainer import GmmTrainer, Schedule
from steps_py.steps.gmm.transcribed import Transcribed

# Kaldi's own value. Halves that part sooner raise the likelihood, but fix the early, poor alignments in place.
SPLIT_DISTANCE = 0.01
START_GAUSSIANS_PER_STATE = 3
FRAMES_PER_MINUTE = 6000
# The very shortest utterances are mostly silence, so the sample is drawn from a pool of this many times its size.
POOL_FACTOR = 8


@dataclass(frozen=True)
class MonoOptions(AlignOptions):
    totgauss: int = option(1000, "Gaussians in all.", low=1)
    start_minutes: float = option(12.0, "The flat start uses about this much of the data.", low=0.1)
    start_iters: int = option(17, "Iterations of the flat start, each with a new alignment.", low=2)
    num_iters: int = option(14, "Iterations on all of the data.", low=2)
    realign_iters: Sequence[int] = option((3, 6, 9, 12), "Of those, the ones that realign, besides the first.")
    max_iter_inc: int = option(10, "Last iteration that adds Gaussians.", low=1)
    power: float = option(0.25, "A state's share of Gaussians goes with its count to this power.", low=0)
    cmvn_opts: str = option("", "Flags for apply-cmvn, such as --norm-vars=true.")
    delta_opts: str = option("", "Flags for add-deltas.")


def train_mono(data_dir: Path, lang_dir: Path, out: Path, options: MonoOptions, jobs: Jobs) -> None:
    corpus = Transcribed(data_dir, lang_dir)
    output = StepOutput(out, "final.mdl", model_dir.STALE, sources=[data_dir, lang_dir])
    with open_step("train-mono", output, options, corpus.digests(), jobs, check=corpus.check) as step:
        if not step:
            return
        processing = Processing(options.cmvn_opts, options.delta_opts)
        trainer = _flat_start(step, corpus, processing, options, jobs)
        trainer.data = AlignedData(step, corpus.lang, corpus.shards(step, jobs.nj), options)
        trainer.data.store_features(processing)
        trainer.data.compile_graphs(trainer.tree, trainer.model)
        realign = (1, *options.realign_iters)  # so far only the sample has been aligned
        schedule = Schedule(options.num_iters, realign, options.max_iter_inc, options.power, SPLIT_DISTANCE)
        trainer.train(schedule, options.totgauss)
        trainer.publish(processing, corpus.data)


def _flat_start(
    step: Step, corpus: Transcribed, processing: Processing, options: MonoOptions, jobs: Jobs
) -> GmmTrainer:
    """The many alignments that a flat start needs are made on a sample; phones settle there just as well."""
    parts = even_parts(_sample(corpus.data, options.start_minutes), jobs.nj)
    data = AlignedData(step, corpus.lang, corpus.shards_of(parts, step.work / "start"), options, "start.")
    data.store_features(processing)
    flat = step.run_one("init", call(tasks.initialise_monophones, corpus.lang.path, data.parts[0].features))
    states = flat.value  # each has one Gaussian so far
    trainer = GmmTrainer(data, flat.folder, states)
    data.compile_graphs(trainer.tree, trainer.model)
    data.align("align.0", None)
    trainer.update("0", flags(min_gaussian_occupancy=3))
    gaussians = max(states, min(options.totgauss, START_GAUSSIANS_PER_STATE * states))
    iterations = options.start_iters
    every_iteration = range(1, iterations + 1)
    trainer.train(Schedule(iterations, every_iteration, iterations, options.power, SPLIT_DISTANCE), gaussians)
    trainer.first_gaussians = gaussians
    return trainer


def _sample(data: DataDir, minutes: float) -> list[str]:
    """Utterances of many speakers, preferring short ones, which equal alignment gets least wrong."""
    frames = data.frame_counts()
    wanted_frames = minutes * FRAMES_PER_MINUTE
    pool = []
    pool_frames = 0.0
    for key in sorted(data.utterances, key=lambda key: frames[key]):
        pool.append(key)
        pool_frames += frames[key]
        if pool_frames >= POOL_FACTOR * wanted_frames:
            break
    return evenly_spaced(sorted(pool), math.ceil(len(pool) * wanted_frames / pool_frames))
