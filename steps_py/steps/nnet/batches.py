"""From stored examples to batches. A batch depends on nothing but the seed and its place, so training can resume."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace

import numpy as np
import torch
from torch import Tensor

from steps_py.algorithms.arrays import Integers, seeded
from steps_py.algorithms.nnet import segments as columns
from steps_py.algorithms.nnet.augment import mask_flags
from steps_py.algorithms.nnet.fbank import Fbank
from steps_py.algorithms.nnet.objective import PADDING, Batch
from steps_py.algorithms.nnet.splicing import walks
from steps_py.errors import UserError
from steps_py.files import from_json
from steps_py.steps.nnet.augmenter import QUIET_SNR, Augmenter, Heard
from steps_py.steps.nnet.examples import LONGEST_EXAMPLE, Example, ExampleStore, Spliced, frames_of
from steps_py.steps.nnet.plan import LABELS, MICROPHONES, Labels, Plan, noise_kinds

# Each new shape makes torch compile its kernels again, so lengths are padded to few values.
_LENGTH_STEP = 12
_BATCHES_IN_A_POOL = 40
_HELD_OUT_FRAMES = 30_000

Group = list[tuple[Spliced, int]]  # examples, and the frames that each is stretched to


class Batches:
    def __init__(self, plan: Plan, rank: int) -> None:
        self.plan, self.rank = plan, rank
        self.store = ExampleStore(plan.shards, plan.description.inputs)
        self.labels = from_json((plan.shared / LABELS).read_bytes(), Labels)
        held_out = set(self.labels.held_out)
        self.training = [example for example in self.store.examples if example.key not in held_out]
        self.held_out = [example for example in self.store.examples if example.key in held_out]
        if not self.training or not self.held_out:
            raise UserError("too few utterances are aligned to hold some out. Give more data, or change --held-out.")
        self.augmenter = None
        if plan.fbank:
            fbank = Fbank(**{one.name: plan.fbank[one.name] for one in fields(Fbank)})
            self.augmenter = Augmenter(plan.augmentation, fbank, plan.noises, plan.rooms, self.store, self.training)

    def epoch(self, epoch: int) -> list[Group]:
        """This process's groups. All processes get equally many, of like lengths at each step."""
        rng, speed = seeded("epoch", self.plan.schedule.seed, epoch), self.plan.augmentation.speed
        groups, world = self._groups(self._spliced(rng), speed, rng), self.plan.processes
        steps = rng.permutation(-(-len(groups) // world)).tolist()
        return [groups[(step * world + self.rank) % len(groups)] for step in steps]

    def training_batch(self, group: Group, step: int) -> Batch:
        seed = self.plan.schedule.seed
        pool, rng = (seed, self.rank, step // _BATCHES_IN_A_POOL), seeded("batch", seed, self.rank, step)
        return self._batch(group, pool, self.plan.augmentation.masking, rng)

    def held_out_batches(self) -> Iterator[Batch]:
        """The same each time. With augmentation, a small set is heard in several conditions."""
        copies = _HELD_OUT_FRAMES // sum(example.frames for example in self.held_out) if self.augmenter else 1
        groups = self._groups([(example,) for example in self.held_out] * min(max(copies, 1), 4), 0, seeded("held out"))
        for number in range(self.rank, len(groups), self.plan.processes):
            yield self._batch(groups[number], (-1,), 0, seeded("held out", number))

    def _spliced(self, rng: np.random.Generator) -> list[Spliced]:
        if not (chance := self.plan.augmentation.splice):
            return [(example,) for example in self.training]
        speakers: dict[str, list[Example]] = {}
        for example in self.training:
            speakers.setdefault(self.labels.speakers[example.key], []).append(example)
        return [
            tuple(replace(own[n], first=own[n].first + first, frames=frames) for n, first, frames in walk)
            for own in speakers.values()
            for walk in walks(
                [*map(self.store.segments, own)], [one.frames for one in own], chance, LONGEST_EXAMPLE, rng
            )
        ]

    def _groups(self, examples: Sequence[Spliced], speed: float, rng: np.random.Generator) -> list[Group]:
        lengths = np.array([*map(frames_of, examples)]) * rng.uniform(1 - speed, 1 + speed, len(examples))
        lengths = np.maximum(np.rint(lengths), 1).astype(int)
        order = np.lexsort([rng.random(len(examples)), -np.array([*map(self._padded, lengths.tolist())])]).tolist()
        groups, first = [], 0
        while first < len(order):
            frames = self.plan.schedule.batch_frames / self.plan.processes
            count = max(1, round(frames / self._padded(int(lengths[order[first]]))))
            groups.append([(examples[index], int(lengths[index])) for index in order[first : first + count]])
            first += count
        return groups

    def _padded(self, frames: int) -> int:
        step = _LENGTH_STEP * self.plan.description.subsampling << max(0, frames.bit_length() - 9)
        return -(-frames // step) * step

    def _batch(self, group: Group, pool: tuple[int, ...], masking: float, rng: np.random.Generator) -> Batch:
        description = self.plan.description
        subsampling, padded = description.subsampling, self._padded(max(frames for _, frames in group))
        features = torch.zeros(len(group), padded, description.inputs)
        kept = torch.ones_like(features) if masking else None
        pdfs = torch.full((len(group), padded // subsampling), PADDING)
        segments, targets = [], {}
        for row, (example, frames) in enumerate(group):
            if self.augmenter:
                heard = self.augmenter.hear(example, frames, pool, bool({"mask", "clean"} & {*description.heads}), rng)
            else:
                heard = Heard(torch.from_numpy(np.concatenate([*map(self.store.features, example)])))
            features[row, :frames] = heard.features
            if kept is not None:
                kept[row, :frames] = torch.from_numpy(mask_flags(frames, description.inputs, masking, rng))
            outputs = -(-frames // subsampling)
            aligned = columns.join([*map(self.store.segments, example)], [piece.frames for piece in example])
            segments.append(columns.retime(aligned, frames / frames_of(example) / subsampling, outputs))
            pdfs[row, :outputs] = torch.from_numpy(columns.frame_pdfs(segments[-1], outputs))
            for name in description.heads:
                target = self._target(name, example[0].key, heard, segments[-1], outputs)
                if name not in targets:
                    targets[name] = target.new_zeros(*pdfs.shape, *target.shape[1:])
                targets[name][row, :outputs] = target
        return Batch(features, torch.tensor([frames for _, frames in group]), kept, pdfs, segments, targets)

    def _target(self, name: str, key: str, heard: Heard, segments: Integers, outputs: int) -> Tensor:
        """Classes shaped (outputs,) or values shaped (outputs, size), near the unit range. One row serves all."""
        subsampling = self.plan.description.subsampling
        if name == "next-phone":
            return torch.from_numpy(columns.per_frame(segments, outputs, columns.NEXT_PHONE)).long()
        if name == "rate":
            speaking = np.sum(1 - columns.per_frame(segments, outputs, columns.IS_SILENCE)) * subsampling
            phones_in_100_frames = 100 * int(segments[:, columns.STARTS_SPEECH_PHONE].sum()) / max(int(speaking), 1)
            return torch.tensor([[(phones_in_100_frames - 10) / 3]])
        if name == "noise-level":
            return torch.tensor([[min(heard.snr, self.labels.snrs.get(key, QUIET_SNR)) / 10 - 1]])
        if name in ("mask", "clean"):
            assert heard.clean_features is not None
            clean, noisy = heard.clean_features[::subsampling], heard.features[::subsampling]
            return 3 * (clean - noisy).exp().clamp(max=1) if name == "mask" else (clean - clean.mean(0)) / 3
        listed = self.labels.classes[name].get(key, 0)
        if name == "noise" and self.plan.noises:
            listed = heard.noise or (listed and listed + noise_kinds(self.plan.noises) - 1)
        if name == "channel" and self.augmenter:
            listed = listed * 2 * MICROPHONES + heard.channel
        return torch.tensor([listed])
