"""The kinds of stage, and what a chain asks of each."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from steps_py.algorithms.arrays import Floats
from steps_py.errors import UserError, require
from steps_py.files import converted
from steps_py.kaldi.archives import Matrices
from steps_py.kaldi.chain import Chain, Setting, Stage
from steps_py.kaldi.kept_pipeline import Entries, KeptPipeline
from steps_py.kaldi.programs import Command
from steps_py.recognition.batch import Batch, Features
from steps_py.recognition.options import SearchOptions

if TYPE_CHECKING:  # that module loads torch
    from steps_py.algorithms.nnet.model import Quantity

T = TypeVar("T")
# Kaldi's compact lattices in binary form, by utterance.
Lattices = Entries
# From an utterance's id and frames to its log-likelihoods, in consecutive blocks shaped (outputs, states).
Scoring = Callable[[str, Floats], Iterable[Floats]]


class RunningChain(Protocol):
    """What a stage may ask of its own chain, and of those that it takes as inputs."""

    @property
    def setting(self) -> Setting: ...
    @property
    def scorer(self) -> "Scorer": ...
    @property
    def decoder(self) -> "Decoder": ...
    @property
    def frame_seconds(self) -> float: ...
    def unadapted_features(self, batch: Batch) -> Features: ...
    def transforms(self, batch: Batch) -> Matrices: ...
    def features(self, batch: Batch) -> Features: ...
    def lattices(self, batch: Batch) -> Lattices: ...


class Loading(Protocol):
    """What a stage may ask for while it is built."""

    device: str

    def chain(self, chain: Chain) -> RunningChain: ...
    def keep_running(self, *commands: Command) -> KeptPipeline: ...


class LoadedStage:
    """Built once from its entry in a chain. After that it may be used from several threads."""

    # Tables of a data directory that the stage looks for in a batch's labels.
    labels: tuple[str, ...] = ()
    # If the stage learns from other groups of utterances than speakers: the table that gives them, or "all".
    pools_by: str | None = None

    def __init__(self, entry: Stage, loading: Loading) -> None:
        self.entry = entry
        self.loading = loading
        self.inputs = [loading.chain(chain) for chain in entry.inputs]
        self.load()

    def load(self) -> None:
        """Read what all utterances need."""

    def file(self, role: str) -> Path:
        if role not in self.entry.files:
            raise UserError(f"the stage {self.entry.name} has no file for its {role}")
        return require(Path(self.entry.files[role]), f"The stage {self.entry.name} needs it.")

    def options(self, kind: type[T]) -> T:
        return converted(self.entry.options, kind)

    @property
    def input(self) -> RunningChain:
        if not self.inputs:
            raise UserError(f"the stage {self.entry.name} does not say what it was made from")
        return self.inputs[0]


class FeatureSource(LoadedStage):
    frame_seconds = 0.01

    def features(self, batch: Batch, route: str) -> Features:
        """`route` names the batch's clips that went through this chain's front ends."""
        raise NotImplementedError


class FeatureStage(LoadedStage):
    def apply(self, batch: Batch, features: Features) -> Features:
        raise NotImplementedError


class TransformSource(LoadedStage):
    def transforms(self, batch: Batch, chain: RunningChain) -> Matrices:
        """An affine transform of the features for each speaker."""
        raise NotImplementedError


class Scorer(LoadedStage):
    """Most scorers need only `load` and `scores`."""

    subsampling = 1  # input frames for each row of scores
    needs_whole_speakers = False  # if not, a speaker's utterances may go to different jobs

    @property
    def transitions(self) -> Path:
        """The Kaldi model whose states are scored."""
        return self.file("transitions")

    def scores(self, frames: Floats) -> Iterable[Floats]:
        """For an utterance shaped (frames, dimension), log-likelihoods in consecutive blocks (outputs, states)."""
        raise NotImplementedError

    def scoring(self, batch: Batch, features: Features) -> Scoring:
        """Override this, in place of `scores`, to look at the whole batch first."""
        return lambda key, frames: self.scores(frames)

    def lattices(self, batch: Batch, features: Features, search: "Search") -> Lattices:
        """Override this to change the search's options, or to run one of Kaldi's own decoders."""
        return search.search(batch, features, self, self.scoring(batch, features), search.search_options)


class ScorerWithOutputs(Scorer):
    """A network, whose posteriors or inner layers can also be the features of another chain."""

    def check_gives(self, quantity: "Quantity") -> None:
        raise NotImplementedError

    def outputs(self, frames: Floats, quantity: "Quantity") -> Iterable[Floats]:
        raise NotImplementedError


class Decoder(LoadedStage):
    def lattices(self, batch: Batch, chain: RunningChain) -> Lattices:
        raise NotImplementedError


class Search(Decoder):
    """A decoder that looks for the words in its own chain's scores."""

    search_options: SearchOptions

    def lattices(self, batch: Batch, chain: RunningChain) -> Lattices:
        features = chain.features(batch)
        return chain.scorer.lattices(batch, features, self) if features.frames else {}

    def search(
        self, batch: Batch, features: Features, scorer: Scorer, scoring: Scoring, options: SearchOptions
    ) -> Lattices:
        raise NotImplementedError

    def decoder_arguments(self, batch: Batch, features: Features, options: SearchOptions) -> tuple[list[str], str]:
        """The flags and the graph with which one of Kaldi's decoders searches these utterances."""
        raise NotImplementedError


class LatticePass(LoadedStage):
    def apply(self, batch: Batch, lattices: Lattices) -> Lattices:
        raise NotImplementedError
