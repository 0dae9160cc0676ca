"""Estimating speakers' fMLLR transforms with Kaldi's programs."""

import math
from collections.abc import Mapping
from pathlib import Path

from steps_py.kaldi.programs import Command, run
from steps_py.kaldi.split import evenly_spaced


def fmllr_commands(shard: Path, features: str, posterior_model: Path, model: Path, out: Path) -> list[Command]:
    """From posteriors on standard input to transforms of the speakers in the shard's spk2utt.

    A SAT model does not fit features without a transform, so its first-pass model then picks the Gaussians.
    """
    tail = [f"--spk2utt=ark:{shard}/spk2utt", model, features, "ark,s,cs:-", f"ark:{out}"]
    if posterior_model == model:
        return [["gmm-est-fmllr", *tail]]
    return [["gmm-post-to-gpost", posterior_model, features, "ark:-", "ark:-"], ["gmm-est-fmllr-gpost", *tail]]


def compose_speaker_transforms(change: Path, previous: Path, out: Path) -> None:
    run(["compose-transforms", "--b-is-affine=true", f"ark:{change}", f"ark:{previous}", f"ark:{out}"])


def utterances_to_adapt_on(
    speakers: Mapping[str, list[str]], lengths: Mapping[str, float], most_frames: int
) -> list[str]:
    """About this much of each speaker, from all through their utterances."""
    chosen = []
    for keys in speakers.values():
        frames = sum(lengths.get(key, 0) for key in keys)
        share = most_frames / max(frames, 1)
        chosen += evenly_spaced(keys, math.ceil(share * len(keys)))
    return chosen
