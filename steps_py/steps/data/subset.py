"""subset-data: some of the utterances, with every table cut to match."""

import random
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, some
from steps_py.files import read_fields
from steps_py.kaldi.datadir import DataDir, format_data_dir, group_by_speaker
from steps_py.kaldi.sources import parse_segment
from steps_py.kaldi.split import evenly_spaced
from steps_py.options import option
from steps_py.steps.data.output import publish_tables, referenced_files


@dataclass(frozen=True)
class SubsetOptions:
    utt_list: Path | None = option(None, "Keep the utterances in the first column of this file.")
    spk_list: Path | None = option(None, "Keep the speakers in the first column of this file.")
    where: tuple[str, ...] = option((), "Keep utterances with this entry in a table, such as utt2snr=10.")
    invert: bool = option(False, "Keep the utterances that the other options leave out.")
    first: bool = option(False, "Take the first COUNT utterances.")
    last: bool = option(False, "Take the last COUNT utterances.")
    shortest: bool = option(False, "Take the COUNT shortest utterances.")
    per_spk: bool = option(False, "Take COUNT utterances of each speaker.")
    speakers: bool = option(False, "Take whole speakers at random until there are COUNT utterances.")
    seed: int = option(0, "Seed for --speakers.")


def subset_data(source: Path, count: int | None, out: Path, options: SubsetOptions) -> None:
    data = DataDir(source)
    chosen = _take(data, _filter(data, options), count, options)
    if options.invert:
        chosen = sorted(set(data.utterances) - set(chosen))
    if not chosen:
        raise UserError(f"no utterance of {source} is selected. Check the lists and conditions.")
    tables = data.subset(chosen)
    publish_tables(
        "subset-data", format_data_dir(tables) | data.plain_files(tables), out, [source, *referenced_files(tables)]
    )


def _filter(data: DataDir, options: SubsetOptions) -> list[str]:
    chosen = data.utterances
    if options.utt_list:
        listed = _read_list(options.utt_list, data.utt2spk, data)
        chosen = [key for key in chosen if key in listed]
    if options.spk_list:
        listed = _read_list(options.spk_list, data.speakers, data)
        chosen = [key for key in chosen if data.utt2spk[key] in listed]
    allowed: dict[str, set[str]] = {}
    for condition in options.where:
        name, equals, value = condition.partition("=")
        if not equals:
            raise UserError(f"--where {condition}: write a table and a value, such as utt2snr=10.")
        allowed.setdefault(name, set()).add(value)
    for name, values in allowed.items():
        table = data.per_utterance(name)
        chosen = [key for key in chosen if table.get(key) in values]
    return chosen


def _read_list(path: Path, known: Collection[str], data: DataDir) -> set[str]:
    listed = {fields[0] for fields in read_fields(path)}
    if unknown := [key for key in listed if key not in known]:
        warn(f"{path} lists {some(sorted(unknown))}, which {data.path} does not have")
    return listed


def _take(data: DataDir, pool: list[str], count: int | None, options: SubsetOptions) -> list[str]:
    rules = sum((options.first, options.last, options.shortest, options.per_spk, options.speakers))
    if rules > 1 or (rules and count is None):
        raise UserError("give COUNT and at most one of --first, --last, --shortest, --per-spk and --speakers.")
    if count is None:
        return pool
    if options.per_spk or options.speakers:
        groups = list(group_by_speaker({key: data.utt2spk[key] for key in pool}).values())
        if options.per_spk:
            return [key for keys in groups for key in evenly_spaced(keys, count)]
    if count > len(pool):
        raise UserError(f"{data.path} has only {len(pool)} utterances to choose from, not {count}. Ask for fewer.")
    if options.speakers:
        random.Random(options.seed).shuffle(groups)
        chosen: list[str] = []
        while len(chosen) < count:
            chosen += groups.pop()
        return chosen
    if options.shortest:
        return sorted(pool, key=_lengths(data).__getitem__)[:count]
    return pool[:count] if options.first else pool[-count:] if options.last else evenly_spaced(pool, count)


def _lengths(data: DataDir) -> dict[str, float]:
    if "utt2dur" in data:
        return data.numbers("utt2dur")
    if "segments" in data and "feats.scp" not in data:
        segments = {key: parse_segment(data, key) for key in data.need("segments")}
        return {key: (segment.end or float("inf")) - segment.start for key, segment in segments.items()}
    return data.frame_counts()
