"""From stored examples to a hybrid's batches. A batch depends on nothing but the seed and its place in the training."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from steps_py.algorithms.arrays import Integers, seeded
from steps_py.algorithms.nnet import segments as segment_tables
from steps_py.algorithms.nnet.augment import mask_flags
from steps_py.algorithms.nnet.hybrid_loss import PADDING, HybridBatch
from steps_py.algorithms.nnet.splicing import walks
from steps_py.errors import UserError
from steps_py.files import from_json
from steps_py.rounding import divide_up
from steps_py.steps.nnet.auxiliary import auxiliary_target
from steps_py.steps.nnet.example_features import AugmentedFeatures, ExampleFeatures, stored_features
from steps_py.steps.nnet.examples import LONGEST_EXAMPLE, Example, ExampleStore, Spliced, frames_of
from steps_py.steps.nnet.labels import UtteranceLabels
from steps_py.steps.nnet.plan import HybridPlan

_LENGTH_STEP = 12  # outputs
_STEPS_FOR_EACH_NOISE_POOL = 40
_HELD_OUT_NOISE_POOL = (-1,)
_HELD_OUT_FRAMES = 30_000
_MOST_HELD_OUT_COPIES = 4


class TimedExample(NamedTuple):
    pieces: Spliced
    frames: int  # after the change of speed


class HybridBatches:
    def __init__(self, plan: HybridPlan, store: ExampleStore, rank: int) -> None:
        self.plan = plan
        self.store = store
        self.rank = rank
        self.labels = from_json(plan.labels_file.read_bytes(), UtteranceLabels)
        held_out = set(self.labels.held_out)
        self.training = [example for example in store.examples if example.key not in held_out]
        self.held_out = [example for example in store.examples if example.key in held_out]
        if not self.training or not self.held_out:
            raise UserError("too few utterances are aligned to hold some out. Give more data, or change --held-out.")
        self.augmented = AugmentedFeatures(plan, store, self.training) if plan.fbank else None

    def groups(self, epoch: int) -> list[list[TimedExample]]:
        """At each step the processes take neighbouring groups, of like lengths, so that none waits for another."""
        rng = seeded("epoch", self.plan.options.seed, epoch)
        groups = self._group_by_length(self._spliced_examples(rng), self.plan.augmentation.speed, rng)
        processes = self.plan.processes
        order = rng.permutation(divide_up(len(groups), processes)).tolist()
        return [groups[(place * processes + self.rank) % len(groups)] for place in order]

    def training_batch(self, group: list[TimedExample], step: int) -> HybridBatch:
        seed = self.plan.options.seed
        noise_pool = (seed, self.rank, step // _STEPS_FOR_EACH_NOISE_POOL)
        return self._batch(group, noise_pool, self.plan.augmentation.masking, seeded("batch", seed, self.rank, step))

    def held_out_batches(self) -> Iterator[HybridBatch]:
        """With augmentation, a small set is taken several times, in different conditions, for steadier figures."""
        copies = 1
        if self.augmented:
            frames = sum(example.frames for example in self.held_out)
            copies = min(max(_HELD_OUT_FRAMES // frames, 1), _MOST_HELD_OUT_COPIES)
        examples = [(example,) for example in self.held_out] * copies
        groups = self._group_by_length(examples, 0, seeded("held out"))
        for number in range(self.rank, len(groups), self.plan.processes):
            yield self._batch(groups[number], _HELD_OUT_NOISE_POOL, 0, seeded("held out", number))

    def _spliced_examples(self, rng: np.random.Generator) -> list[Spliced]:
        chance = self.plan.augmentation.splice
        if not chance:
            return [(example,) for example in self.training]
        by_speaker: dict[str, list[Example]] = {}
        for example in self.training:
            by_speaker.setdefault(self.labels.speakers[example.key], []).append(example)
        spliced = []
        for examples in by_speaker.values():
            alignments = [self.store.segments(example) for example in examples]
            lengths = [example.frames for example in examples]
            for walk in walks(alignments, lengths, chance, LONGEST_EXAMPLE, rng):
                pieces = []
                for span in walk:
                    whole = examples[span.utterance]
                    pieces.append(replace(whole, first=whole.first + span.first, frames=span.frames))
                spliced.append(tuple(pieces))
        return spliced

    def _group_by_length(
        self, examples: Sequence[Spliced], speed: float, rng: np.random.Generator
    ) -> list[list[TimedExample]]:
        """Each example gets a speed. They are then taken longest first, and in random order among equals."""
        stretches = rng.uniform(1 - speed, 1 + speed, len(examples)).tolist()
        timed = [
            TimedExample(pieces, max(1, round(frames_of(pieces) * stretch)))
            for pieces, stretch in zip(examples, stretches, strict=True)
        ]
        padded = np.array([self._padded(example.frames) for example in timed])
        order = np.lexsort([rng.random(len(timed)), -padded]).tolist()
        groups = []
        first = 0
        while first < len(order):
            count = max(1, round(self.plan.frames_per_process / int(padded[order[first]])))
            groups.append([timed[index] for index in order[first : first + count]])
            first += count
        return groups

    def _padded(self, frames: int) -> int:
        """Each new shape makes torch prepare its kernels again, so lengths are rounded up to few values.

        The step between them doubles at 512 frames, at 1024, and so on.
        """
        doublings = (frames // 512).bit_length()
        step = (_LENGTH_STEP * self.plan.description.subsampling) << doublings
        return divide_up(frames, step) * step

    def _batch(
        self, group: list[TimedExample], noise_pool: tuple[int, ...], masking: float, rng: np.random.Generator
    ) -> HybridBatch:
        description = self.plan.description
        lengths = [example.frames for example in group]
        padded = self._padded(max(lengths))
        features = torch.zeros(len(group), padded, description.inputs)
        kept = torch.ones_like(features) if masking else None
        pdfs = torch.full((len(group), padded // description.subsampling), PADDING)
        all_segments = []
        targets: dict[str, Tensor] = {}
        for row, example in enumerate(group):
            made = self._features(example, noise_pool, rng)
            features[row, : example.frames] = made.values
            if kept is not None:
                flags = mask_flags(example.frames, description.inputs, masking, rng)
                kept[row, : example.frames] = torch.from_numpy(flags)
            outputs = divide_up(example.frames, description.subsampling)
            segments = self._segments(example, outputs)
            all_segments.append(segments)
            pdfs[row, :outputs] = torch.from_numpy(segment_tables.frame_pdfs(segments, outputs))
            for name in description.heads:
                target = auxiliary_target(name, example.pieces[0].key, made, segments, self.labels, self.plan)
                if name not in targets:
                    targets[name] = target.new_zeros(*pdfs.shape, *target.shape[1:])
                targets[name][row, :outputs] = target
        return HybridBatch(features, torch.tensor(lengths), kept, self.plan.options.bptt, pdfs, all_segments, targets)

    def _features(
        self, example: TimedExample, noise_pool: tuple[int, ...], rng: np.random.Generator
    ) -> ExampleFeatures:
        if self.augmented:
            return self.augmented(example.pieces, example.frames, noise_pool, rng)
        return stored_features(self.store, example.pieces)

    def _segments(self, example: TimedExample, outputs: int) -> Integers:
        """The pieces' alignments as one, timed in the network's outputs."""
        parts = [self.store.segments(piece) for piece in example.pieces]
        joined = segment_tables.join(parts, [piece.frames for piece in example.pieces])
        factor = example.frames / frames_of(example.pieces) / self.plan.description.subsampling
        return segment_tables.retime(joined, factor, outputs)
