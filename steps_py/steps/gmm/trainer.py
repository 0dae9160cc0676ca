"""Viterbi training of a GMM-HMM: the loop that all four training steps share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from steps_py.files import remove, write_delimited
from steps_py.jobs.step import Done
from steps_py.jobs.task import call
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.model_dir import model_chain
from steps_py.kaldi.processing import Processing
from steps_py.kaldi.programs import flags
from steps_py.steps.gmm import estimation_tasks as tasks
from steps_py.steps.gmm.aligned_data import AlignedData


@dataclass(frozen=True)
class Schedule:
    iterations: int
    realign: Sequence[int]
    growth_iterations: int
    power: float
    split_distance: float  # between the halves of a Gaussian, in standard deviations

    def gaussians(self, iteration: int, first: int, last: int) -> int:
        """Growth is geometric, so that no Gaussian is split many ways before it has settled."""
        share = min(1.0, iteration / max(1, min(self.growth_iterations, self.iterations - 1)))
        return round(first * math.pow(max(last, first) / first, share))


class Trainer:
    def __init__(self, data: AlignedData, start: Path, gaussians: int) -> None:
        """`start` is a task folder with a tree and a model of so many Gaussians."""
        self.data, self.step = data, data.step
        self.tree, self.model = start / tasks.TREE, start / tasks.MODEL
        self.occupancies = start / tasks.OCCUPANCIES
        self.first_gaussians = gaussians
        self.history: list[dict[str, object]] = []

    @staticmethod
    def with_new_tree(
        data: AlignedData, old_model: Path, leaves: int, threshold: float, context: list[str]
    ) -> "Trainer":
        lang = data.lang.path
        folders = data.gather(
            "tree_stats", lambda p: call(tasks.accumulate_tree, lang, old_model, p.features, p.alignments, context)
        )
        statistics = [folder / tasks.STATISTICS for folder in folders]
        built = data.step.run_one("tree", call(tasks.build_tree, lang, statistics, leaves, threshold, context))
        trainer = Trainer(data, built.folder, built.value)
        data.convert_alignments(old_model, trainer.model, trainer.tree)
        data.compile_graphs(trainer.tree, trainer.model)
        return trainer

    def train(self, schedule: Schedule, gaussians: int, adapt: Callable[[int], None] | None = None) -> None:
        """`adapt` may change the features before an iteration's update."""
        for iteration in range(1, schedule.iterations + 1):
            if iteration in schedule.realign:
                self.data.align(f"align.{iteration}", self.model)
            if adapt:
                adapt(iteration)
            # The last update only estimates: Gaussians that were just split would be left untrained.
            target = (
                schedule.gaussians(iteration, self.first_gaussians, gaussians) if iteration < schedule.iterations else 0
            )
            self.update(
                str(iteration), flags(mix_up=target, power=schedule.power, perturb_factor=schedule.split_distance)
            )

    def update(self, name: str, options: list[str]) -> None:
        folders = self.data.gather(
            f"acc.{name}", lambda p: call(tasks.accumulate, self.model, p.features, p.alignments)
        )
        done = self.estimate(f"{self.data.label}update.{name}", folders, options)
        if self.history:
            remove(self.model)
        self.model, self.occupancies = done.folder / tasks.MODEL, done.folder / tasks.OCCUPANCIES
        self.history.append({"iteration": len(self.history) + 1, "log_likelihood_per_frame": done.value})

    def estimate(self, name: str, folders: list[Path], options: list[str]) -> Done[float]:
        statistics = [folder / tasks.STATISTICS for folder in folders]
        done = self.step.run_one(name, call(tasks.update_model, self.model, statistics, options))
        for path in statistics:
            remove(path)
        return done

    def publish(self, processing: Processing, source: DataDir) -> None:
        self.data.publish()
        for path in (self.model, self.occupancies, self.tree, *filter(None, [processing.matrix])):
            self.step.copy(path.parent, [path.name])
        self.step.copy(self.data.lang.path, ["phones.txt"])
        processing.write_options(self.step.staging)
        model_chain(source, "gmm").write(self.step.staging, seen_from=self.step.out)
        write_delimited(self.step.staging / "likelihoods.tsv", self.history)
