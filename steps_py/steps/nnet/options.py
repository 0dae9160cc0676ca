"""The options of train-nnet."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from steps_py.algorithms.nnet.networks import NETWORKS
from steps_py.errors import UserError
from steps_py.options import option, when
from steps_py.steps.training.options import LoopOptions, WaveformAugmentation

AUXILIARY = ("next-phone", "speaker", "noise", "channel", "noise-level", "rate", "mask", "clean")


@dataclass(frozen=True)
class HybridAugmentation(WaveformAugmentation):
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
    set: tuple[str, ...] = option((), "An argument of the network, such as width=256.", adds_to_config=True)
    parameters: int = option(0, "Choose the network's width so that it has about this many.", low=0)
    normalise: Literal["utterance", "speaker", "none"] = option("utterance", "Whose mean is taken off the features.")
    fmllr: bool = option(False, "Train on the speaker-adapted features of the SAT model in ALIGNMENTS.")
    auxiliary: str = option("", f"Further targets, with commas: {', '.join(AUXILIARY)}.")

    @property
    def is_centred(self) -> bool:
        """Whether the model itself takes each utterance's mean off."""
        return self.normalise == "utterance" and not self.fmllr

    @property
    def arguments(self) -> dict[str, Any]:
        """The values of --set, read as JSON where they are that, and otherwise as text."""
        arguments = {}
        for setting in self.set:
            name, equals, text = setting.partition("=")
            if not equals:
                raise UserError(f"--set {setting} is not name=value.")
            name = name.strip().replace("-", "_")
            try:
                arguments[name] = json.loads(text.lower())  # so that True is true
            except json.JSONDecodeError:
                arguments[name] = text.strip()
        return arguments

    @property
    def targets(self) -> list[str]:
        names = self.auxiliary.lower().replace(",", " ").split()
        if unknown := [name for name in names if name not in AUXILIARY]:
            raise UserError(f"--auxiliary {unknown[0]} is none of {', '.join(AUXILIARY)}.")
        return sorted(set(names))


@dataclass(frozen=True)
class HybridOptions(LoopOptions):
    objective: Literal["ce", "mmi"] = option("ce", "Cross-entropy, or lattice-free MMI.")
    mmi_from: float = option(
        0.5,
        "mmi: share of the epochs that use cross-entropy alone first.",
        low=0,
        high=1,
        needs=[when("objective", "mmi")],
    )
    ce_weight: float = option(
        0.3, "mmi: weight of the cross-entropy beside it.", low=0, needs=[when("objective", "mmi")]
    )
    lm_weight: float = option(
        0.2,
        "mmi: power of the bigram probabilities among the competitors.",
        low=0,
        high=1,
        needs=[when("objective", "mmi")],
    )
    init: Path | None = option(None, "Start from the weights of this model, which has the same network and tree.")
    auxiliary_weight: float = option(
        0.2, "Share of the auxiliary targets in the loss.", low=0, high=1, needs=[when("auxiliary")]
    )
    batch_frames: int = option(4000, "Frames in an update, of all processes together.", low=100)
    bptt: int = option(0, "Cut the gradient of a recurrent state after this many outputs.", low=0)
    decoding_scale: float | None = option(
        None, "On each input frame's log-likelihood in lattices: 1.5, or 2.5 after MMI.", low=0.01
    )
    held_out: float = option(0.03, "Share of the utterances that only judge the training.", low=0.001, high=0.5)
    realign_epochs: Sequence[int] = option((), "Realign with the network after these epochs.", low=1)
    processes: int | None = option(
        None, "Jobs that train together. The default is --nj, up to 4, on local CPUs, and otherwise 1.", low=1
    )

    @property
    def scale(self) -> float:
        """The defaults put the best language model weight near 10, as it is for a GMM."""
        return self.decoding_scale or (2.5 if self.objective == "mmi" else 1.5)
