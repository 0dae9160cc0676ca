"""The shards of a data directory, with their current features, graphs, alignments and speaker transforms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from steps_py.console import warn
from steps_py.errors import UserError, some
from steps_py.files import format_lines, remove, write_atomically
from steps_py.jobs.step import Done, Step
from steps_py.jobs.task import Call, call
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import ModelDir
from steps_py.kaldi.processing import Processing
from steps_py.kaldi.shards import Shard
from steps_py.steps.gmm import alignment_tasks as tasks
from steps_py.steps.gmm.alignment_tasks import Aligner, AlignOptions
from steps_py.steps.gmm.estimation_tasks import STATISTICS

R = TypeVar("R")
UNALIGNED = "unaligned.txt"


@dataclass
class JobFiles:
    """One job's files. Those that it does not have yet are empty paths."""

    shard: Shard
    features: Path = Path()
    unadapted_features: Path = Path()  # before any speaker transform
    graphs: Path = Path()
    alignments: Path = Path()
    transforms: Path | None = None
    aligned: Sequence[str] = ()  # the utterances that have an alignment

    def take_adapted_features(self, folder: Path) -> None:
        """Go on with the speaker transforms and features in a task's folder."""
        # Earlier adapted features are of no more use, but the first-pass model is trained on the unadapted ones.
        if self.features != self.unadapted_features:
            remove(self.features)
        self.transforms = folder / tasks.TRANSFORMS
        self.features = folder / tasks.FEATURES


class AlignedData:
    """Each method runs one task for each job, and notes in `parts` where the new files are.

    `label` goes before the names of the tasks, so that one step can work on two sets of data.
    """

    def __init__(self, step: Step, lang: Lang, shards: Sequence[Shard], options: AlignOptions, label: str = "") -> None:
        self.step = step
        self.lang = lang
        self.label = label
        self.parts = [JobFiles(shard) for shard in shards]
        # A step's options have more fields than the tasks take.
        self.options = AlignOptions(options.beam, options.retry_beam, options.boost_silence, options.careful)
        self.silence = lang.value("phones/silence.csl")
        self._imported_transforms: Path | None = None

    @property
    def aligned_parts(self) -> list[JobFiles]:
        """Only these can gather statistics: Kaldi's accumulators fail on a job without any alignment."""
        return [part for part in self.parts if part.aligned]

    def _run_on_parts(self, name: str, calls: list[Call[R]]) -> list[tuple[JobFiles, Done[R]]]:
        results = self.step.run(self.label + name, calls)
        return list(zip(self.parts, results, strict=True))

    def gather_statistics(self, name: str, calls: list[Call[None]]) -> list[Path]:
        """Run one accumulating task for each of `aligned_parts`, and return the files that they wrote."""
        return [done.folder / STATISTICS for done in self.step.run(self.label + name, calls)]

    def store_features(self, processing: Processing) -> None:
        calls = [call(tasks.store_features, part.shard.folder, processing) for part in self.parts]
        for part, done in self._run_on_parts("feats", calls):
            part.features = done.folder / tasks.FEATURES
            part.unadapted_features = part.features

    def transform_features(self, name: str, matrix: Path) -> None:
        """Apply one matrix to everyone's features. The old ones are deleted, as they are large."""
        calls = [call(tasks.transform_features, matrix, part.features) for part in self.parts]
        for part, done in self._run_on_parts(name, calls):
            remove(part.features)
            part.features = done.folder / tasks.FEATURES

    def compile_graphs(self, tree: Path, model: Path) -> None:
        calls = [call(tasks.compile_graphs, part.shard.folder, self.lang.path, tree, model) for part in self.parts]
        for part, done in self._run_on_parts("graphs", calls):
            part.graphs = done.folder / tasks.GRAPHS

    def align(self, name: str, model: Path | None) -> None:
        """Without a model, frames are shared equally among states."""
        pause = self.lang.value("phones/optional_silence.csl")
        aligner = Aligner(model, pause, self.options) if model else None
        self.align_by(name, lambda part: call(tasks.align_shard, part.features, part.graphs, aligner))

    def align_by(self, name: str, make_call: Callable[[JobFiles], Call[list[str]]]) -> None:
        """Align with any task that writes alignments and returns their utterances."""
        self._run_alignment_tasks(name, [make_call(part) for part in self.parts])
        if not self.aligned_parts:
            raise UserError(
                f"no utterance could be aligned. Do the transcripts match the audio? See {self.step.logs.path}."
            )

    def align_with_gmm(self, source: ModelDir, with_fmllr: bool) -> None:
        """From the stored features on; with fMLLR in two passes."""
        self.store_features(source.processing)
        self.compile_graphs(source.path / "tree", source.model)
        self.align("align", source.first_pass_model)
        if with_fmllr:
            self.update_fmllr("fmllr", source.first_pass_model, source.model)
            self.align("realign", source.model)

    def import_alignments(
        self, source: Path, archives: list[Path], transforms: list[Path], subsampling: int = 1
    ) -> None:
        """Take over another directory's alignments, which may have been made with another number of jobs."""
        index = self.step.run_one("index", call(tasks.index_alignments, archives, transforms)).folder
        calls = [call(tasks.select_alignments, part.shard.folder, index, source, subsampling) for part in self.parts]
        self._run_alignment_tasks("import", calls)
        missing = self.unaligned()
        if len(missing) > self.size / 2:
            raise UserError(
                f"{source} has no alignments for most of the data ({some(missing)}). Align this data first."
            )
        self._imported_transforms = index / tasks.TRANSFORMS if transforms else None

    def apply_imported_transforms(self) -> bool:
        """Say whether the alignments came with transforms for all of our speakers, which are then applied."""
        imported = self._imported_transforms
        if not imported:
            return False
        calls = [call(tasks.apply_transforms, part.shard.folder, part.features, imported) for part in self.parts]
        results = self._run_on_parts("adapt", calls)
        if not all(done.value for _, done in results):
            return False
        for part, done in results:
            part.take_adapted_features(done.folder)
        return True

    def _run_alignment_tasks(self, name: str, calls: list[Call[list[str]]]) -> None:
        for part, done in self._run_on_parts(name, calls):
            part.alignments = done.folder / tasks.ALIGNMENTS
            part.aligned = done.value

    def convert_alignments(self, old_model: Path, model: Path, tree: Path) -> None:
        calls = [call(tasks.convert_alignments, part.alignments, old_model, model, tree) for part in self.parts]
        for part, done in self._run_on_parts("convert", calls):
            part.alignments = done.folder / tasks.ALIGNMENTS

    def update_fmllr(self, name: str, posterior_model: Path, model: Path) -> None:
        """`posterior_model` picks the Gaussians, and the transforms are made to fit `model`."""
        calls = []
        for part in self.parts:
            calls.append(
                call(
                    tasks.update_fmllr,
                    part.shard.folder,
                    part.features,
                    part.alignments,
                    posterior_model,
                    model,
                    self.silence,
                    part.transforms,
                )
            )
        for part, done in self._run_on_parts(name, calls):
            part.take_adapted_features(done.folder)

    @property
    def size(self) -> int:
        return sum(len(part.shard.utterances) for part in self.parts)

    def unaligned(self) -> list[str]:
        missing: list[str] = []
        for part in self.parts:
            missing.extend(set(part.shard.utterances).difference(part.aligned))
        return sorted(missing)

    def publish(self) -> None:
        """Keep the alignments, graphs and transforms under the names that Kaldi's scripts look for."""
        if missing := self.unaligned():
            problem = f"{len(missing)} of {self.size} utterances could not be aligned: {some(missing)}"
            cure = "Check that their transcripts match the audio and are not too long for it, or raise --retry-beam."
            if len(missing) > self.size / 2:
                raise UserError(f"{problem}. {cure}")
            warn(f"{problem} (all in {self.step.out / UNALIGNED}). {cure}")
            write_atomically(self.step.staging / UNALIGNED, format_lines([key] for key in missing))
        calls = [call(tasks.compress_alignments, part.alignments) for part in self.parts]
        for job, (part, done) in enumerate(self._run_on_parts("store", calls), 1):
            self.step.keep(done.folder / "ali.gz", f"ali.{job}.gz")
            self.step.keep(part.graphs, f"fsts.{job}.gz")
            if part.transforms:
                self.step.keep(part.transforms, f"trans.{job}")
        write_atomically(self.step.staging / "num_jobs", f"{len(self.parts)}\n")
