"""subset-data: some of the utterances, with every table cut to match."""

import operator
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import compress
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, some
from steps_py.files import read_fields
from steps_py.kaldi.datadir import FEATURE_FILES, LARGE, DataDir, format_spk2utt, group_by_speaker
from steps_py.kaldi.sources import parse_segment
from steps_py.kaldi.split import evenly_spaced
from steps_py.kaldi.tables import format_table, select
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
    drop_features: bool = option(False, "Leave out the features, so that the copy can get others.")


def subset_data(source: Path, count: int | None, out: Path, options: SubsetOptions) -> None:
    """Utterances are handled by their positions in the sorted utt2spk."""
    data = DataDir(source)
    chosen = _take(data, _filter(data, options), count, options)
    if options.invert:
        chosen = sorted(set(range(len(data.utterances))).difference(chosen))
    if not chosen:
        raise UserError(f"no utterance of {source} is selected. Check the lists and conditions.")
    keys, speakers = ([*map(column.__getitem__, chosen)] for column in data.columns)
    groups = group_by_speaker(keys, speakers)
    texts: dict[str, str | bytes] = {"spk2utt": format_spk2utt(groups), **data.plain_files(keys)}
    texts |= _cut_by_line(data, chosen, keys)
    for name in (name for name in data.scopes if name not in texts):
        by_speaker = data.scopes[name] == "speaker"
        texts[name] = format_table(select(data[name], groups) if by_speaker else data.subset(keys, [name])[name])
    if options.drop_features:
        texts = {name: text for name, text in texts.items() if name not in FEATURE_FILES}

    def sources() -> list[Path | str]:
        return [source, *referenced_files(data.subset(keys, {"wav.scp", "feats.scp"}.intersection(data.scopes)))]

    publish_tables("subset-data", texts, out, sources)


def _cut_by_line(data: DataDir, chosen: Sequence[int], keys: list[str]) -> dict[str, bytes]:
    if len(data.utterances) < LARGE:
        return {}
    from concurrent.futures import ThreadPoolExecutor

    from steps_py.kaldi.line_index import LineSelection

    selection = LineSelection(chosen, keys, len(data.utterances))
    in_step = ("utterance",) if "segments" in data else ("utterance", "recording")
    names = [name for name, scope in data.scopes.items() if scope in in_step]
    with ThreadPoolExecutor(2) as pool:
        cuts = pool.map(selection.lines_of, [data.path / name for name in names])
    return {name: lines for name, lines in zip(names, cuts, strict=True) if lines is not None}


def _filter(data: DataDir, options: SubsetOptions) -> Sequence[int]:
    keys, speakers = data.columns
    lists = ((options.utt_list, keys), (options.spk_list, speakers))
    rules: list[tuple[Iterable[str | None], set[str]]] = [
        (column, _read_list(path, column, data)) for path, column in lists if path
    ]
    allowed: dict[str, set[str]] = {}
    for condition in options.where:
        name, equals, value = condition.partition("=")
        if not equals:
            raise UserError(f"--where {condition}: write a table and a value, such as utt2snr=10.")
        allowed.setdefault(name, set()).add(value)
    rules += [(map(data.per_utterance(name).get, keys), values) for name, values in allowed.items()]
    passes = [map(values.__contains__, column) for column, values in rules]
    everything = range(len(keys))
    return [*compress(everything, reduce(partial(map, operator.and_), passes))] if passes else everything


def _read_list(path: Path, known: list[str], data: DataDir) -> set[str]:
    listed = {fields[0] for fields in read_fields(path)}
    if unknown := listed.difference(known):
        warn(f"{path} lists {some(sorted(unknown))}, which {data.path} does not have")
    return listed


def _take(data: DataDir, pool: Sequence[int], count: int | None, options: SubsetOptions) -> Sequence[int]:
    rules = sum((options.first, options.last, options.shortest, options.per_spk, options.speakers))
    if rules > 1 or (rules and count is None):
        raise UserError("give COUNT and at most one of --first, --last, --shortest, --per-spk and --speakers.")
    if count is None:
        return pool
    if options.per_spk or options.speakers:
        groups = list(group_by_speaker(pool, map(data.columns[1].__getitem__, pool)).values())
        if options.per_spk:
            return sorted(position for group in groups for position in evenly_spaced(group, count))
    if count > len(pool):
        raise UserError(f"{data.path} has only {len(pool)} utterances to choose from, not {count}. Ask for fewer.")
    if options.speakers:
        random.Random(options.seed).shuffle(groups)
        chosen: list[int] = []
        while len(chosen) < count:
            chosen += groups.pop()
        return sorted(chosen)
    if options.shortest:
        lengths = [*map(_lengths(data).__getitem__, data.utterances)]
        return sorted(sorted(pool, key=lengths.__getitem__)[:count])
    return pool[:count] if options.first else pool[-count:] if options.last else evenly_spaced(pool, count)


def _lengths(data: DataDir) -> dict[str, float]:
    if "utt2dur" in data:
        return data.numbers("utt2dur")
    if "segments" in data and "feats.scp" not in data:
        segments = {key: parse_segment(data, key) for key in data.need("segments")}
        return {key: (segment.end or float("inf")) - segment.start for key, segment in segments.items()}
    return data.frame_counts()
