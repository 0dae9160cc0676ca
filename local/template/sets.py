"""Dividing the corpus by speakers, and choosing the sample rate and the model sizes for it."""

import math
import random
from collections.abc import Mapping

from steps_py.console import warn
from steps_py.errors import UserError, some

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT_SECONDS = 3600
_WIDE_BAND = 16000
_TELEPHONE = 8000


def split_speakers(seconds: Mapping[str, float]) -> dict[str, list[str]]:
    """Dev and test each get whole speakers, with about a tenth of the speech."""
    if len(seconds) < 3:
        raise UserError(f"there are {len(seconds)} speakers, and training, dev and test need one each. See --speaker.")
    wanted = min(_HELD_OUT_SHARE * sum(seconds.values()), _MOST_HELD_OUT_SECONDS)
    parts = _split_by_chance(seconds, wanted)
    for name in ("dev", "test"):
        # Among few or unequal speakers, chance can pick one who hardly speaks, or one who never stops.
        if not wanted / 2 <= sum(seconds[speaker] for speaker in parts[name]) <= 1.5 * wanted:
            return _split_by_length(seconds, wanted)
    return parts if 2 * len(parts["train"]) >= len(seconds) else _split_by_length(seconds, wanted)


def _split_by_chance(seconds: Mapping[str, float], wanted: float) -> dict[str, list[str]]:
    left = random.Random(0).sample(sorted(seconds), len(seconds))
    longest = max(seconds.values())
    left.sort(key=lambda speaker: seconds[speaker] < longest)  # who speaks most is drawn last, and so trains
    held_out = {"dev": [left.pop()], "test": [left.pop()]}
    for members in held_out.values():
        while len(left) > 1 and sum(seconds[speaker] for speaker in members) + seconds[left[-1]] / 2 < wanted:
            members.append(left.pop())
    return {"train": left, **held_out}


def _split_by_length(seconds: Mapping[str, float], wanted: float) -> dict[str, list[str]]:
    """Dev and test take turns to add the speaker who brings them nearest to the wanted length."""

    def misfit(total: float) -> float:
        return max(total / wanted, wanted / total) if total else math.inf

    longest, *left = sorted(seconds, key=lambda speaker: (-seconds[speaker], speaker))
    held_out: dict[str, list[str]] = {"dev": [], "test": []}
    for _ in range(max(1, len(seconds) // 4)):  # training keeps half of the speakers
        for members in held_out.values():
            total = sum(seconds[speaker] for speaker in members)
            best_misfit, best = min((misfit(total + seconds[speaker]), speaker) for speaker in left)
            if not members or best_misfit < misfit(total):
                left.remove(best)
                members.append(best)
    return {"train": [longest, *left], **held_out}


def choose_rate(rates: Mapping[str, int], seconds: Mapping[str, float]) -> int:
    """The band that most of the speech has. Both tables are by utterance."""
    narrow = [key for key in rates if rates[key] < _WIDE_BAND]
    wide = [key for key in rates if rates[key] >= _WIDE_BAND]
    if sum(seconds[key] for key in narrow) > sum(seconds[key] for key in wide):
        if wide:
            warn(f"most audio is below {_WIDE_BAND} Hz, so {some(wide)} will also be taken at {_TELEPHONE} Hz.")
        return _TELEPHONE
    if narrow:
        warn(f"{some(narrow)}: sampled below {_WIDE_BAND} Hz, unlike most audio, and so without its high frequencies.")
    return _WIDE_BAND


def model_sizes(hours: float) -> dict[str, int]:
    leaves = max(200, min(4000, round(1200 * hours**0.35)))
    return {
        "leaves": leaves,
        "gaussians": round(leaves * max(2, 7 * hours**0.3)),
        "suggested_epochs": max(8, min(100, round(50 / hours**0.6))),
        "large": 1 if hours > 15 else 0,
    }
