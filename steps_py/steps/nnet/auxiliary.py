"""The auxiliary targets of one training example. Values are shifted and scaled to lie near the unit range."""

import numpy as np
import torch
from torch import Tensor

from steps_py.algorithms.arrays import Integers
from steps_py.algorithms.nnet.segments import IS_SILENCE, NEXT_PHONE, STARTS_SPEECH_PHONE, per_frame
from steps_py.rounding import divide_up
from steps_py.steps.nnet.example_features import ExampleFeatures
from steps_py.steps.nnet.labels import UtteranceLabels
from steps_py.steps.nnet.plan import HybridPlan
from steps_py.steps.training.augmenter import CHANNELS, QUIET_SNR, AppliedCondition, count_noise_kinds


def auxiliary_target(
    name: str, key: str, features: ExampleFeatures, segments: Integers, labels: UtteranceLabels, plan: HybridPlan
) -> Tensor:
    """Classes shaped (outputs,), or values shaped (outputs, size). A single row holds for all outputs."""
    subsampling = plan.description.subsampling
    outputs = divide_up(len(features.values), subsampling)
    if name == "next-phone":
        return torch.from_numpy(per_frame(segments, outputs, NEXT_PHONE)).long()
    if name == "rate":
        return torch.tensor([[(_phones_in_100_frames(segments, outputs, subsampling) - 10) / 3]])
    if name == "noise-level":
        snr = min(features.condition.snr, labels.snrs.get(key, QUIET_SNR))
        return torch.tensor([[snr / 10 - 1]])
    if name in ("mask", "clean"):
        assert features.clean_values is not None
        clean = features.clean_values[::subsampling]
        if name == "clean":
            return (clean - clean.mean(0)) / 3
        speech_shares = (clean - features.values[::subsampling]).exp()
        return 3 * speech_shares.clamp(max=1)
    listed_class = labels.classes[name].get(key, 0)
    return torch.tensor([_augmented_class(name, listed_class, features.condition, plan)])


def _phones_in_100_frames(segments: Integers, outputs: int, subsampling: int) -> float:
    speech_frames = np.count_nonzero(per_frame(segments, outputs, IS_SILENCE) == 0) * subsampling
    phones = segments[:, STARTS_SPEECH_PHONE].sum()
    return 100 * int(phones) / max(int(speech_frames), 1)


def _augmented_class(name: str, listed_class: int, condition: AppliedCondition, plan: HybridPlan) -> int:
    """One number for the class that a table lists and for what augmentation did. `labels.head_sizes` counts them."""
    if name == "noise" and plan.noises:
        if condition.noise_kind or not listed_class:
            return condition.noise_kind
        return count_noise_kinds(plan.noises) + listed_class - 1  # the listed noises follow the added ones
    if name == "channel" and plan.fbank:
        return listed_class * CHANNELS + condition.channel
    return listed_class
