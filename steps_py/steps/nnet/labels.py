"""The held-out utterances, and the auxiliary labels that a data directory's tables give."""

import random
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from steps_py.errors import UserError
from steps_py.kaldi.datadir import DataDir
from steps_py.steps.frontend.noise_source import Noise
from steps_py.steps.nnet.options import HybridAugmentation
from steps_py.steps.training.augmenter import CHANNELS, count_noise_kinds

_TABLES = {"speaker": "utt2spk", "noise": "utt2noise", "channel": "utt2channel", "noise-level": "utt2snr"}
_MOST_HELD_OUT = 300
_LOWEST_SNR = -60.0


@dataclass(frozen=True)
class UtteranceLabels:
    """What the data directory says about each utterance."""

    held_out: list[str]
    classes: dict[str, dict[str, int]]  # by auxiliary target
    snrs: dict[str, float]
    speakers: dict[str, str]  # if utterances are spliced


def read_labels(
    data: DataDir, targets: list[str], augmentation: HybridAugmentation, held_out_share: float
) -> UtteranceLabels:
    _check_that_labels_exist(data, targets, augmentation)
    classes = {}
    snrs = {}
    for name, table_name in _TABLES.items():
        if name not in targets:
            continue
        table = data[table_name] if table_name in data else {}
        if name == "noise-level":
            snrs = _snrs(table)
        else:
            classes[name] = _class_numbers(table)
    speakers = data["utt2spk"] if augmentation.splice else {}
    return UtteranceLabels(_held_out(data, held_out_share), classes, snrs, speakers)


def _check_that_labels_exist(data: DataDir, targets: list[str], augmentation: HybridAugmentation) -> None:
    available = {"next-phone", "rate"}  # from the alignments
    available |= {name for name, table in _TABLES.items() if table in data}
    if augmentation.noise:
        available |= {"noise", "noise-level", "mask", "clean"}
    if augmentation.reverb_share or augmentation.microphone_share:
        available.add("channel")
    for name in targets:
        if name not in available:
            table = f"a table {_TABLES[name]} in {data.path}, or " if name in _TABLES else ""
            option = "--microphone-share or --reverb-share" if name == "channel" else "--noise"
            raise UserError(f"--auxiliary {name} has no labels. It needs {table}{option}.")


def _snrs(table: Mapping[str, str]) -> dict[str, float]:
    snrs = {}
    for key, value in table.items():
        with suppress(ValueError):  # such as "clean"
            snrs[key] = max(_LOWEST_SNR, float(value))
    return snrs


def _class_numbers(table: Mapping[str, str]) -> dict[str, int]:
    """Class 0 is `clean`, which is also what an utterance has that the table lacks."""
    names = ["clean", *sorted(set(table.values()) - {"clean"})]
    numbers = {name: number for number, name in enumerate(names)}
    return {key: numbers[name] for key, name in sorted(table.items())}


def _held_out(data: DataDir, share: float) -> list[str]:
    """Copies of one utterance stay together."""
    originals = data["utt2uniq"] if "utt2uniq" in data else {}
    distinct = sorted({originals.get(key, key) for key in data.utterances})
    count = min(max(1, round(share * len(distinct))), _MOST_HELD_OUT)
    chosen = set(random.Random(0).sample(distinct, count))
    return [key for key in data.utterances if originals.get(key, key) in chosen]


def head_sizes(
    targets: list[str], labels: UtteranceLabels, phones: int, inputs: int, noises: list[Noise]
) -> dict[str, int]:
    """How many classes or values each auxiliary target has."""
    sizes = {"next-phone": phones, "noise-level": 1, "rate": 1, "mask": inputs, "clean": inputs}
    for name, table in labels.classes.items():
        sizes[name] = max(table.values(), default=0) + 1
    if "noise" in targets:
        sizes["noise"] += count_noise_kinds(noises)
    if "channel" in targets:
        sizes["channel"] *= CHANNELS
    return {name: sizes[name] for name in targets}
