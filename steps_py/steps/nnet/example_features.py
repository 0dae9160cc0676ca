"""The features of a training example: as they were stored, or computed from its augmented waveform."""

from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.nnet.augment import at_speed
from steps_py.algorithms.nnet.fbank import Fbank
from steps_py.algorithms.nnet.splicing import cross_fade
from steps_py.steps.nnet.examples import Example, ExampleStore, Spliced, frames_of
from steps_py.steps.nnet.plan import HybridPlan
from steps_py.steps.training.augmenter import AppliedCondition, Augmenter

_WARPS = 15


@dataclass(frozen=True)
class ExampleFeatures:
    values: Tensor  # (frames, inputs)
    clean_values: Tensor | None  # the same without the added noise, if an auxiliary target needs that
    condition: AppliedCondition


def stored_features(store: ExampleStore, pieces: Spliced) -> ExampleFeatures:
    values = np.concatenate([store.features(piece) for piece in pieces])
    return ExampleFeatures(torch.from_numpy(values), None, AppliedCondition())


class AugmentedFeatures:
    def __init__(self, plan: HybridPlan, store: ExampleStore, talkers: list[Example]) -> None:
        """Babble is made from the `talkers`."""
        assert plan.fbank
        self.store = store
        self.talkers = talkers
        self.fbank = Fbank(**{field.name: plan.fbank[field.name] for field in fields(Fbank)})
        rate = self.fbank.sample_frequency
        self.augmenter = Augmenter(plan.augmentation, rate, plan.noises, plan.rooms, self._draw_speech)
        warps = np.linspace(-plan.augmentation.warp, plan.augmentation.warp, _WARPS)
        self.banks = [self.fbank.bank(warp) for warp in warps.tolist()]
        self.needs_clean = "mask" in plan.description.heads or "clean" in plan.description.heads

    def __call__(
        self, pieces: Spliced, frames: int, noise_pool: tuple[int, ...], rng: np.random.Generator
    ) -> ExampleFeatures:
        """The speed is changed so that there are `frames` of them."""
        audio = self.augmenter(self._waveform(pieces, frames), noise_pool, rng)
        bank = self.banks[rng.integers(len(self.banks))]
        clean_values = self._log_energies(audio.speech, bank) if self.needs_clean else None
        return ExampleFeatures(self._log_energies(audio.mixture, bank), clean_values, audio.condition)

    def _waveform(self, pieces: Spliced, frames: int) -> Floats:
        fbank = self.fbank
        parts = [self.store.audio(piece, piece.first * fbank.hop, fbank.samples_for(piece.frames)) for piece in pieces]
        # Neighbouring frames overlap by this much, so the joined audio has exactly the pieces' frames.
        joined = cross_fade(parts, fbank.size - fbank.hop)
        return at_speed(joined, frames_of(pieces) / frames, fbank.samples_for(frames))

    def _log_energies(self, samples: Floats, bank: Tensor) -> Tensor:
        return self.fbank.energies(torch.from_numpy(samples), bank).log_()

    def _draw_speech(self, length: int, rng: np.random.Generator) -> Floats:
        talker = self.talkers[rng.integers(len(self.talkers))]
        return self.store.audio(talker, talker.first * self.fbank.hop, length)
