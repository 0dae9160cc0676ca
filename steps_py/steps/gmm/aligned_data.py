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

R = TypeVar("R")
UNALIGNED = "unaligned.txt"


@dataclass
class Part:
    """One job's files. Those that it does not have yet are empty paths."""

    shard: Shard
    features: Path = Path()
    unadapted_features: Path = Path()
    graphs: Path = Path()
    alignments: Path = Path()
    transforms: Path | None = None
    aligned: Sequence[str] = ()


class AlignedData:
    def __init__(self, step: Step, lang: Lang, shards: Sequence[Shard], options: AlignOptions, label: str = "") -> None:
        self.step, self.lang, self.label = step, lang, label
        self.parts = [Part(shard) for shard in shards]
        self.options = AlignOptions(options.beam, options.retry_beam, options.boost_silence, options.careful)
        self.silence = lang.value("phones/silence.csl")
        self._imported_transforms: Path | None = None

    def each(self, name: str, make_call: Callable[[Part], Call[R]]) -> list[tuple[Part, Done[R]]]:
        results = self.step.run(self.label + name, [make_call(part) for part in self.parts])
        return list(zip(self.parts, results, strict=True))

    def gather(self, name: str, make_call: Callable[[Part], Call[None]]) -> list[Path]:
        """The task folders of the parts that have any alignment; Kaldi's accumulators fail on the others."""
        return [
            done.folder for done in self.step.run(self.label + name, [make_call(p) for p in self.parts if p.aligned])
        ]

    def store_features(self, processing: Processing) -> None:
        for part, done in self.each("feats", lambda p: call(tasks.store_features, p.shard.folder, processing)):
            part.features = part.unadapted_features = done.folder / tasks.FEATURES

    def replace_features(self, part: Part, folder: Path, keep_unadapted: bool) -> None:
        if not keep_unadapted or part.features != part.unadapted_features:
            remove(part.features)
        part.features = folder / tasks.FEATURES

    def compile_graphs(self, tree: Path, model: Path) -> None:
        for part, done in self.each(
            "graphs", lambda p: call(tasks.compile_graphs, p.shard.folder, self.lang.path, tree, model)
        ):
            part.graphs = done.folder / tasks.GRAPHS

    def align(self, name: str, model: Path | None) -> None:
        """Without a model, frames are shared equally among states."""
        pause = self.lang.value("phones/optional_silence.csl")
        aligner = Aligner(model, pause, self.options) if model else None
        self.align_by(name, lambda p: call(tasks.align_shard, p.features, p.graphs, aligner))

    def align_by(self, name: str, make_call: Callable[[Part], Call[list[str]]]) -> None:
        self._take_alignments(self.each(name, make_call))
        if not any(part.aligned for part in self.parts):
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
        index = self.step.run_one("index", call(tasks.index_alignments, archives, transforms)).folder
        self._take_alignments(
            self.each("import", lambda p: call(tasks.select_alignments, p.shard.folder, index, source, subsampling))
        )
        if 2 * len(missing := self.unaligned()) > self.size:
            raise UserError(
                f"{source} has no alignments for most of the data ({some(missing)}). Align this data first."
            )
        self._imported_transforms = index / tasks.TRANSFORMS if transforms else None

    def apply_imported_transforms(self) -> bool:
        """Say whether the alignments came with transforms for all of our speakers, which are then applied."""
        if not (imported := self._imported_transforms):
            return False
        results = self.each("adapt", lambda p: call(tasks.apply_transforms, p.shard.folder, p.features, imported))
        if not all(done.value for _, done in results):
            return False
        for part, done in results:
            part.transforms = done.folder / tasks.TRANSFORMS
            self.replace_features(part, done.folder, keep_unadapted=True)
        return True

    def _take_alignments(self, results: list[tuple[Part, Done[list[str]]]]) -> None:
        for part, done in results:
            part.alignments, part.aligned = done.folder / tasks.ALIGNMENTS, done.value

    def convert_alignments(self, old_model: Path, model: Path, tree: Path) -> None:
        for part, done in self.each(
            "convert", lambda p: call(tasks.convert_alignments, p.alignments, old_model, model, tree)
        ):
            part.alignments = done.folder / tasks.ALIGNMENTS

    def update_fmllr(self, name: str, posterior_model: Path, model: Path) -> None:
        def update(part: Part) -> Call[None]:
            inputs = (part.shard.folder, part.features, part.alignments)
            return call(tasks.update_fmllr, *inputs, posterior_model, model, self.silence, part.transforms)

        for part, done in self.each(name, update):
            part.transforms = done.folder / tasks.TRANSFORMS
            self.replace_features(part, done.folder, keep_unadapted=True)

    @property
    def size(self) -> int:
        return sum(len(part.shard.utterances) for part in self.parts)

    def unaligned(self) -> list[str]:
        return sorted(key for part in self.parts for key in set(part.shard.utterances).difference(part.aligned))

    def publish(self) -> None:
        """Upstream's files, by job number."""
        if missing := self.unaligned():
            problem = f"{len(missing)} of {self.size} utterances could not be aligned: {some(missing)}"
            cure = "Check that their transcripts match the audio and are not too long for it, or raise --retry-beam."
            if 2 * len(missing) > self.size:
                raise UserError(f"{problem}. {cure}")
            warn(f"{problem} (all in {self.step.out / UNALIGNED}). {cure}")
            write_atomically(self.step.staging / UNALIGNED, format_lines([key] for key in missing))
        for job, (part, done) in enumerate(
            self.each("store", lambda p: call(tasks.compress_alignments, p.alignments)), 1
        ):
            self.step.keep(done.folder / "ali.gz", f"ali.{job}.gz")
            self.step.keep(part.graphs, f"fsts.{job}.gz")
            if part.transforms:
                self.step.keep(part.transforms, f"trans.{job}")
        write_atomically(self.step.staging / "num_jobs", f"{len(self.parts)}\n")
