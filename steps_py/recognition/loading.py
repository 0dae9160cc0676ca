"""From a chain as data to one that runs."""

from dataclasses import replace
from typing import TypeVar

from steps_py.errors import UserError
from steps_py.files import digest
from steps_py.kaldi.archives import Matrices
from steps_py.kaldi.chain import Chain, Setting, Stage
from steps_py.kaldi.kept_pipeline import KeptPipeline
from steps_py.kaldi.programs import Command
from steps_py.recognition.batch import Batch, Features
from steps_py.recognition.features.streams import side_by_side
from steps_py.recognition.kinds import (
    Decoder,
    FeatureSource,
    FeatureStage,
    LatticePass,
    Lattices,
    LoadedStage,
    Scorer,
    TransformSource,
)
from steps_py.recognition.speaker_transforms import transformed
from steps_py.recognition.stages import STAGES
from steps_py.user_classes import installed_class

S = TypeVar("S", bound=LoadedStage)
# For a chain whose decode was not scored.
_UNTUNED_SETTING = Setting(lm_weight=10, penalty=0.0)


class Loader:
    """Builds each distinct stage once, however many chains have it, and owns the programs that they keep running."""

    def __init__(self, device: str = "auto") -> None:
        self.device = device
        self.stages: dict[str, LoadedStage] = {}
        self.chains: dict[str, LoadedChain] = {}
        self._pipelines: dict[str, KeptPipeline] = {}

    def stage(self, entry: Stage, kind: type[S]) -> S:
        name = digest(entry)
        if name not in self.stages:
            found = installed_class(STAGES.get(entry.name, entry.name), LoadedStage, f"the stage {entry.name}")
            self.stages[name] = found(entry, self)
        stage = self.stages[name]
        if not isinstance(stage, kind):
            raise UserError(f"the stage {entry.name} stands where a {kind.__name__} belongs")
        return stage

    def chain(self, chain: Chain) -> "LoadedChain":
        name = digest(chain)
        if name not in self.chains:
            self.chains[name] = LoadedChain(chain, self)
        return self.chains[name]

    def keep_running(self, *commands: Command) -> KeptPipeline:
        return self._pipelines.setdefault(repr(commands), KeptPipeline(*commands))

    def close(self) -> None:
        for pipeline in list(self._pipelines.values()):
            pipeline.close()

    def unload(self) -> None:
        """Stages refer back to their loader, so their models would otherwise wait for a rare garbage collection."""
        self.close()
        self.stages.clear()
        self.chains.clear()

    def __enter__(self) -> "Loader":
        return self

    def __exit__(self, *details: object) -> None:
        self.close()


class LoadedChain:
    """A chain may end early, as one that only makes features does."""

    def __init__(self, chain: Chain, loader: Loader) -> None:
        if any(stage.is_incomplete for stage in chain.all_stages()):
            raise UserError("release 0.1.0 did not write down all that went into it")
        only_combines = chain.decoder and not chain.scorer  # its inputs have the features
        if not chain.features and not only_combines:
            raise UserError("another tool made some of its features or lattices, so it is not known how")
        self.description = chain
        self.setting = chain.setting or _UNTUNED_SETTING
        self.sources = [loader.stage(entry, FeatureSource) for entry in chain.features]
        self._feature_stages = [loader.stage(entry, FeatureStage) for entry in chain.feature_stages]
        self._adaptation = loader.stage(chain.adaptation[-1], TransformSource) if chain.adaptation else None
        self._scorer = loader.stage(chain.scorer, Scorer) if chain.scorer else None
        self._decoder = loader.stage(chain.decoder, Decoder) if chain.decoder else None
        self._passes = [loader.stage(entry, LatticePass) for entry in chain.passes]

        # Each result is named by all that it depends on, so that chains which begin alike compute it once.
        self.routes = [digest([chain.audio, entry.options.get("channel")]) for entry in chain.features]
        self._source_name = digest([chain.audio, chain.features])
        self._features_name = digest([self._source_name, chain.feature_stages])
        self._name = digest(replace(chain, setting=None))

    @property
    def scorer(self) -> Scorer:
        if not self._scorer:
            raise UserError("it has no model to score its features")
        return self._scorer

    @property
    def decoder(self) -> Decoder:
        if not self._decoder:
            raise UserError("it has no graph to search")
        return self._decoder

    @property
    def frame_seconds(self) -> float:
        """The time between two frames of the features."""
        return self.sources[0].frame_seconds

    def unadapted_features(self, batch: Batch) -> Features:
        def from_sources() -> Features:
            parts = [source.features(batch, route) for source, route in zip(self.sources, self.routes, strict=True)]
            return side_by_side(parts)

        def through_stages() -> Features:
            features = batch.once(self._source_name, from_sources)
            for stage in self._feature_stages:
                features = stage.apply(batch, features)
            return features

        return batch.once(self._features_name, through_stages)

    def transforms(self, batch: Batch) -> Matrices:
        adaptation = self._adaptation
        if not adaptation:
            raise UserError("it finds no transforms for the speakers")
        return batch.once((self._name, "transforms"), lambda: adaptation.transforms(batch, self))

    def features(self, batch: Batch) -> Features:
        """What the scorer sees."""
        features = self.unadapted_features(batch)
        if not self._adaptation:
            return features
        return batch.once((self._name, "adapted"), lambda: transformed(batch, features, self.transforms(batch)))

    def lattices(self, batch: Batch) -> Lattices:
        def through_passes() -> Lattices:
            lattices = self.decoder.lattices(batch, self)
            for stage in self._passes:
                lattices = stage.apply(batch, lattices)
            return lattices

        return batch.once((self._name, "lattices"), through_passes)
