"""Viterbi training of a GMM-HMM: the loop that all four training steps share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from steps_py.files import remove, write_delimited
from steps_py.jobs.step import Done, Step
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
    realign: Sequence[int]  # the iterations that begin with a new alignment
    growth_iterations: int
    power: float  # a state's share of Gaussians goes with its count to this power
    split_distance: float  # between the halves of a Gaussian, in standard deviations

    def gaussians(self, iteration: int, first: int, last: int) -> int:
        """How many Gaussians the model should have after an iteration, or 0 for no change.

        Growth is geometric, so that no Gaussian is split many ways before it has settled.
        """
        if iteration == self.iterations:
            return 0  # Gaussians that the last update split would be left untrained
        last_growing = max(1, min(self.growth_iterations, self.iterations - 1))
        share_done = min(1.0, iteration / last_growing)
        growth = max(last, first) / first
        return round(first * math.pow(growth, share_done))


class GmmTrainer:
    def __init__(self, data: AlignedData, start: Path, gaussians: int) -> None:
        """`start` is a task folder with a tree and a model of so many Gaussians."""
        self.data = data
        self.step = data.step
        self.tree = start / tasks.TREE
        self.model = start / tasks.MODEL
        self.occupancies = start / tasks.OCCUPANCIES
        self.first_gaussians = gaussians
        self.history: list[dict[str, object]] = []

    @staticmethod
    def with_new_tree(
        data: AlignedData, old_model: Path, leaves: int, threshold: float, context: list[str]
    ) -> "GmmTrainer":
        lang = data.lang.path
        calls = [
            call(tasks.accumulate_tree, lang, old_model, part.features, part.alignments, context)
            for part in data.aligned_parts
        ]
        statistics = data.gather_statistics("tree_stats", calls)
        built = data.step.run_one("tree", call(tasks.build_tree, lang, statistics, leaves, threshold, context))
        trainer = GmmTrainer(data, built.folder, built.value)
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
            target = schedule.gaussians(iteration, self.first_gaussians, gaussians)
            options = flags(mix_up=target, power=schedule.power, perturb_factor=schedule.split_distance)
            self.update(str(iteration), options)

    def update(self, name: str, options: list[str]) -> None:
        """Estimate the model again from the present alignments. `options` are flags for gmm-est."""
        calls = [call(tasks.accumulate, self.model, part.features, part.alignments) for part in self.data.aligned_parts]
        statistics = self.data.gather_statistics(f"acc.{name}", calls)
        done = estimate_model(self.step, f"{self.data.label}update.{name}", self.model, statistics, options)
        # The models of earlier updates only take room. The first one shares its folder with the tree, and stays.
        if self.history:
            remove(self.model)
        self.model = done.folder / tasks.MODEL
        self.occupancies = done.folder / tasks.OCCUPANCIES
        self.history.append({"iteration": len(self.history) + 1, "log_likelihood_per_frame": done.value})

    def publish(self, processing: Processing, source: DataDir) -> None:
        self.data.publish()
        files = [self.model, self.occupancies, self.tree]
        if processing.matrix:
            files.append(processing.matrix)
        for path in files:
            self.step.copy(path.parent, [path.name])
        self.step.copy(self.data.lang.path, ["phones.txt"])
        processing.write_options(self.step.staging)
        model_chain(source, "gmm").write(self.step.staging, seen_from=self.step.out)
        write_delimited(self.step.staging / "likelihoods.tsv", self.history)


def estimate_model(step: Step, name: str, model: Path, statistics: list[Path], options: list[str]) -> Done[float]:
    """The statistics are deleted afterwards, as each job's are larger than the model."""
    done = step.run_one(name, call(tasks.update_model, model, statistics, options))
    for path in statistics:
        remove(path)
    return done
