"""The options of train-nnet."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from steps_py.algorithms.nnet.networks import NETWORKS
from steps_py.errors import UserError
from steps_py.options import option

AUXILIARY = ("next-phone", "speaker", "noise", "channel", "noise-level", "rate", "mask", "clean")


@dataclass(frozen=True)
class Augmentation:
    noise: str = option("", "Add noise to the audio: a folder, or generated noises such as white,pink.")
    snrs: Sequence[float] = option((-5, 20), "With --noise: the lowest and the highest SNR.", low=-60, high=100)
    clean_share: float = option(0.1, "With --noise: share of utterances that get none.", low=0, high=1)
    made_up_share: float = option(0.3, "With --noise: share that is generated, or babble of the data.", low=0, high=1)
    reverb_share: float = option(0.0, "Share of utterances that are played in a room.", low=0, high=1)
    rooms: Path | None = option(None, "A folder of room responses for that, in place of synthetic ones.")
    microphone_share: float = option(0.0, "Share that goes through one of 7 coloured microphones.", low=0, high=1)
    speed: float = option(0.0, "Change the speed by up to this fraction.", low=0, high=0.3)
    warp: float = option(0.0, "Move formants by up to this fraction.", low=0, high=0.3)
    splice: float = option(0.0, "Chance of a jump from a state to a like one of the speaker's.", low=0, high=1)
    masking: float = option(0.0, "Width of SpecAugment's masks; 1 is usual.", low=0, high=4)

    @property
    def needs_audio(self) -> bool:
        return bool(self.noise or self.reverb_share or self.microphone_share or self.speed or self.warp)


@dataclass(frozen=True)
class NetworkOptions:
    network: str = option("conformer", f"{', '.join(NETWORKS)}, or your own module:Class.")
    set: tuple[str, ...] = option((), "An argument of the network, such as width=256.")
    parameters: int = option(0, "Choose the network's width so that it has about this many.", low=0)
    normalise: Literal["utterance", "speaker", "none"] = option("utterance", "Whose mean is taken off the features.")
    fmllr: bool = option(False, "Train on the speaker-adapted features of the SAT model in ALIGNMENTS.")
    auxiliary: str = option("", f"Further targets, with commas: {', '.join(AUXILIARY)}.")

    @property
    def arguments(self) -> dict[str, Any]:
        arguments = {}
        for setting in self.set:
            name, equals, text = (part.strip() for part in setting.partition("="))
            if not equals:
                raise UserError(f"--set {setting} is not name=value.")
            try:
                arguments[name.replace("-", "_")] = json.loads(text.lower())
            except json.JSONDecodeError:
                arguments[name.replace("-", "_")] = text
        return arguments

    @property
    def targets(self) -> list[str]:
        names = self.auxiliary.lower().replace(",", " ").split()
        if unknown := [name for name in names if name not in AUXILIARY]:
            raise UserError(f"--auxiliary {unknown[0]} is none of {', '.join(AUXILIARY)}.")
        return sorted(set(names))


@dataclass(frozen=True)
class Schedule:
    objective: Literal["ce", "mmi"] = option("ce", "Cross-entropy, or lattice-free MMI.")
    mmi_from: float = option(0.5, "mmi: share of the epochs that use cross-entropy alone first.", low=0, high=1)
    ce_weight: float = option(0.3, "mmi: weight of the cross-entropy beside it.", low=0)
    lm_weight: float = option(0.2, "mmi: power of the bigram probabilities among the competitors.", low=0, high=1)
    init: Path | None = option(None, "Start from the weights of this model, which has the same network and tree.")
    auxiliary_weight: float = option(0.2, "Share of the auxiliary targets in the loss.", low=0, high=1)
    epochs: int = option(20, "Passes over the data.", low=1)
    batch_frames: int = option(4000, "Frames in an update, of all processes together.", low=100)
    learning_rate: float = option(0.002, "Adam's highest rate; it rises to this and then falls to zero.", low=1e-9)
    weight_decay: float = option(0.05, "Decoupled weight decay.", low=0)
    bptt: int = option(0, "Cut the gradient of a recurrent state after this many outputs.", low=0)
    decoding_scale: float | None = option(
        None, "On each input frame's log-likelihood in lattices: 1.5, or 2.5 after MMI.", low=0.01
    )
    held_out: float = option(0.03, "Share of the utterances that only judge the training.", low=0.001, high=0.5)
    patience: float = option(0.4, "Stop after this share of the epochs without better held-out accuracy.", low=0)
    realign_epochs: Sequence[int] = option((), "Realign with the network after these epochs.", low=1)
    precision: Literal["auto", "bfloat16", "float32"] = option("auto", "auto is bfloat16 where that is fast.")
    seed: int = option(0, "Of the first weights, the order of the data and the augmentation.", low=0)
    processes: int | None = option(
        None, "Jobs that train together. The default is --nj, up to 4, on local CPUs, and otherwise 1.", low=1
    )
    checkpoint_seconds: float = option(60.0, "Time between checkpoints.", low=0)

    @property
    def scale(self) -> float:
        """The defaults put the best language model weight near 10, as it is for a GMM."""
        return self.decoding_scale or (2.5 if self.objective == "mmi" else 1.5)
