"""What a system is given, as utterances to read: data directories, audio files and arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from steps_py.errors import UserError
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
    group: int  # speakers of different inputs are different people
    is_loose_file: bool = False


def items_of_directory(
    path: Path, group: int, tables: Sequence[str], ignore_speakers: bool, as_array: bool
) -> Iterator[Item]:
    data = open_array_data([path]) if as_array else DataDir(path)
    entries = {name: data.per_utterance(name) for name in tables if name in data or Path(name).is_file()}
    for source in read_sources(data):
        key = source.utterance
        labels = {name: table[key] for name, table in entries.items() if key in table}
        labels["utt2spk"] = key if ignore_speakers else data.utt2spk[key]
        yield Item(source, labels, group)


def recording_of_array(samples: Any, rate: Any) -> SamplesInMemory:
    """The longer axis is time. Floats have full scale at 1, and integers at the end of their type's range."""
    array = np.asarray(samples)
    if array.ndim not in (1, 2) or not array.size or array.dtype.kind not in "fi":
        raise UserError(
            f"audio must be floats or signed integers with one or two axes, not {array.dtype} shaped {array.shape}."
        )
    if not isinstance(rate, int | float | np.number) or not float(rate).is_integer():
        raise UserError(f"an array needs its sample rate as a whole number of Hz, not {rate!r}.")
    if array.dtype == np.int64:
        raise UserError("the full scale of 64-bit integers is unknown. Give floats, or convert them to int16.")
    full_scale = -np.iinfo(array.dtype).min if array.dtype.kind == "i" else 1
    channels = np.atleast_2d(array).astype(np.float32) / np.float32(full_scale)
    if len(channels) > channels.shape[1]:
        channels = channels.T
    if not np.isfinite(channels).all():
        raise UserError("the array has samples that are not finite.")
    try:
        check_limits(int(rate), channels.shape[1] / max(int(rate), 1))
    except UserError as error:
        raise UserError(f"the array {error}") from None
    return SamplesInMemory(channels, int(rate))
