"""What a system is given, as utterances to read: data directories, audio files and arrays."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.errors import UserError
from steps_py.kaldi.audio import FULL_SCALE
from steps_py.kaldi.audio_limits import check_limits
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.sources import Source, read_sources
from steps_py.kaldi.utterance_audio import SamplesInMemory
from steps_py.steps.frontend.array_input import open_array_data


@dataclass(frozen=True)
class Item:
    """An utterance to transcribe."""

    source: Source
    labels: dict[str, str]  # its speaker under utt2spk, and its entries in other tables
    input_number: int  # speakers of different inputs are different people
    is_loose_file: bool = False  # not part of a data directory


def items_of_directory(
    path: Path, input_number: int, tables: Iterable[str], ignore_speakers: bool, all_channels: bool
) -> Iterator[Item]:
    """`tables` are those that the system's stages look for, such as utt2noise."""
    data = open_array_data([path]) if all_channels else DataDir(path)
    entries = {name: data.per_utterance(name) for name in tables if name in data or Path(name).is_file()}
    for source in read_sources(data):
        key = source.utterance
        labels = {name: table[key] for name, table in entries.items() if key in table}
        labels["utt2spk"] = key if ignore_speakers else data.utt2spk[key]
        yield Item(source, labels, input_number)


def recording_of_array(samples: Any, rate: Any) -> SamplesInMemory:
    """The longer axis is time. Floats have full scale at 1, and integers at the end of their type's range."""
    channels = np.atleast_2d(_as_floats(samples))
    if len(channels) > channels.shape[1]:
        channels = channels.T
    if not isinstance(rate, int | float | np.number) or not float(rate).is_integer():
        raise UserError(f"an array needs its sample rate as a whole number of Hz, not {rate!r}.")
    try:
        check_limits(int(rate), channels.shape[1] / max(int(rate), 1))
    except UserError as error:
        raise UserError(f"the array {error}") from None
    return SamplesInMemory(channels, int(rate))


def _as_floats(samples: Any) -> Floats:
    try:
        array = np.asarray(samples)
    except (ValueError, TypeError, RuntimeError) as error:  # rows of unlike lengths, or a tensor on a GPU
        raise UserError(f"the audio cannot be made into an array: {error}") from None
    if not array.size:
        raise UserError("the array has no samples.")
    if isinstance(array.flat[0], str | os.PathLike):
        raise UserError("file names stand where samples belong. Give each to `transcribe` as an argument of its own.")
    if array.ndim not in (1, 2) or array.dtype.kind not in "fi":
        raise UserError(
            f"audio must be floats or signed integers with one or two axes, not {array.dtype} shaped {array.shape}."
        )
    floats = array.astype(np.float32) / np.float32(_full_scale(array))
    if not np.isfinite(floats).all():
        raise UserError("the array has samples that are not finite.")
    return floats


def _full_scale(array: np.ndarray) -> int:
    if array.dtype.kind == "f":
        return 1
    bits = 8 * array.dtype.itemsize
    # 16-bit samples that were copied into a wider type would otherwise be taken for silence.
    may_be_16_bit = bits == 32 and array.any() and array.min() >= -FULL_SCALE and array.max() < FULL_SCALE
    if bits == 64 or may_be_16_bit:
        raise UserError(
            f"the full scale of these {bits}-bit integers is unknown. Give floats, or convert them to int16."
        )
    return 1 << (bits - 1)
