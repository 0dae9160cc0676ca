"""train-mono: monophones from a flat start."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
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
from steps_py.steps.gmm.trainer import Schedule, Trainer
from steps_py.steps.gmm.transcribed import Transcribed

# Kaldi's own value. Halves that part sooner raise the likelihood, but fix the early, poor alignments in place.
SPLIT_DISTANCE = 0.01
START_GAUSSIANS_PER_STATE = 3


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
        schedule = Schedule(
            options.num_iters, (1, *options.realign_iters), options.max_iter_inc, options.power, SPLIT_DISTANCE
        )
        trainer.train(schedule, options.totgauss)
        trainer.publish(processing, corpus.data)


def _flat_start(step: Step, corpus: Transcribed, processing: Processing, options: MonoOptions, jobs: Jobs) -> Trainer:
    """The many alignments that a flat start needs are made on a sample; phones settle there just as well."""
    parts = even_parts(_sample(corpus.data, options.start_minutes), jobs.nj)
    data = AlignedData(step, corpus.lang, corpus.shards_of(parts, step.work / "start"), options, "start.")
    data.store_features(processing)
    flat = step.run_one("init", call(tasks.initialise_monophones, corpus.lang.path, data.parts[0].features))
    trainer = Trainer(data, flat.folder, flat.value)
    data.compile_graphs(trainer.tree, trainer.model)
    data.align("align.0", None)
    trainer.update("0", flags(min_gaussian_occupancy=3))
    gaussians = max(flat.value, min(options.totgauss, START_GAUSSIANS_PER_STATE * flat.value))
    rounds = options.start_iters
    trainer.train(Schedule(rounds, range(1, rounds + 1), rounds, options.power, SPLIT_DISTANCE), gaussians)
    trainer.first_gaussians = gaussians
    return trainer


def _sample(data: DataDir, minutes: float) -> list[str]:
    """Utterances of many speakers, preferring short ones, which equal alignment gets least wrong."""
    frames, wanted = data.frame_counts(), minutes * 6000
    by_length = sorted(data.utterances, key=frames.__getitem__)
    # The very shortest are mostly silence, so draw from a pool that is several times the need.
    pool_size = bisect_left(list(accumulate(map(frames.__getitem__, by_length))), 8 * wanted) + 1
    pool = sorted(by_length[:pool_size])
    return evenly_spaced(pool, math.ceil(len(pool) * wanted / sum(map(frames.__getitem__, pool))))
