"""The options that all training steps share. This module needs no torch, so that commands start quickly."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from steps_py.options import option, when

# The first process prints this after each epoch, and the progress bar counts it in the log.
EPOCH_MARK = "finished epoch"


@dataclass(frozen=True)
class LoopOptions:
    epochs: int = option(20, "Passes over the data.", low=1)
    learning_rate: float = option(0.002, "Adam's highest rate; it rises to this and then falls to zero.", low=1e-9)
    weight_decay: float = option(0.05, "Decoupled weight decay.", low=0)
    patience: float = option(0.4, "Stop after this share of the epochs without a better held-out result.", low=0)
    precision: Literal["auto", "bfloat16", "float32"] = option("auto", "auto is bfloat16 where that is fast.")
    seed: int = option(0, "Of the first weights, the order of the data and the augmentation.", low=0)
    checkpoint_seconds: float = option(60.0, "Time between checkpoints.", low=0)


@dataclass(frozen=True)
class WaveformAugmentation:
    noise: str = option("", "Add noise to the audio: a folder, or generated noises such as white,pink.")
    snrs: Sequence[float] = option(
        (-5, 20), "With --noise: the lowest and the highest SNR.", low=-60, high=100, needs=[when("noise")]
    )
    clean_share: float = option(
        0.1, "With --noise: share of utterances that get none.", low=0, high=1, needs=[when("noise")]
    )
    made_up_share: float = option(
        0.3, "With --noise: share that is generated, or babble of the data.", low=0, high=1, needs=[when("noise")]
    )
    reverb_share: float = option(0.0, "Share of utterances that are played in a room.", low=0, high=1)
    rooms: Path | None = option(
        None, "A folder of room responses for that, in place of synthetic ones.", needs=[when("reverb_share")]
    )
    microphone_share: float = option(0.0, "Share that goes through one of 7 coloured microphones.", low=0, high=1)
