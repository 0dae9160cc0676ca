"""subset-data: some of the utterances, with every table cut to match."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, require, some
from steps_py.files import read_fields
from steps_py.kaldi.datadir import FEATURE_FILES, LARGE, DataDir, format_spk2utt, group_by_speaker
from steps_py.kaldi.sources import parse_segment
from steps_py.kaldi.split import evenly_spaced
from steps_py.kaldi.tables import format_table, select
from steps_py.options import option, when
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
    seed: int = option(0, "Seed for --speakers.", needs=[when("speakers")])
    drop_features: bool = option(False, "Leave out the features, so that the copy can get others.")


def subset_data(source: Path, count: int | None, out: Path, options: SubsetOptions) -> None:
    """Utterances are handled by their positions in the sorted utt2spk."""
    data = DataDir(source)
    chosen = _take(data, _filter(data, options), count, options)
    if options.invert:
        chosen = sorted(set(range(len(data.utterances))).difference(chosen))
    if not chosen:
        raise UserError(f"no utterance of {source} is selected. Check the lists and conditions.")
    keys = _at(data.utterances, chosen)
    groups = group_by_speaker(keys, _speakers_at(data, chosen))
    texts: dict[str, str | bytes] = {"spk2utt": format_spk2utt(groups), **data.plain_files(keys)}
    texts |= _cut_by_line(data, chosen, keys)
    for name, scope in data.scopes.items():
        if scope == "speaker":
            texts[name] = format_table(select(data[name], groups))
        elif name not in texts:
            texts[name] = format_table(data.subset(keys, [name])[name])
    if options.drop_features:
        texts = {name: text for name, text in texts.items() if name not in FEATURE_FILES}

    def sources() -> list[Path | str]:
        return [source, *referenced_files(data.subset(keys, {"wav.scp", "feats.scp"}.intersection(data.scopes)))]

    publish_tables("subset-data", texts, out, sources)


def _at(column: list[str], positions: Sequence[int]) -> list[str]:
    return [column[position] for position in positions]


def _speakers_at(data: DataDir, positions: Sequence[int]) -> list[str]:
    _, speakers = data.columns
    return _at(speakers, positions)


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
    positions: Sequence[int] = range(len(keys))
    if options.utt_list:
        listed = _read_list(options.utt_list, keys, data)
        positions = [position for position in positions if keys[position] in listed]
    if options.spk_list:
        listed = _read_list(options.spk_list, speakers, data)
        positions = [position for position in positions if speakers[position] in listed]
    for name, values in _values_by_table(options.where).items():
        table = data.per_utterance(name)
        present = set(table.values())
        if absent := sorted(values - present):
            raise UserError(
                f"--where {name}={absent[0]} matches no utterance of {data.path}. "
                f"The values in {name} are {some(sorted(present), 12)}."
            )
        positions = [position for position in positions if table.get(keys[position]) in values]
    return positions


def _values_by_table(conditions: Sequence[str]) -> dict[str, set[str]]:
    values: dict[str, set[str]] = {}
    for condition in conditions:
        name, equals, value = condition.partition("=")
        if not equals:
            raise UserError(f"--where {condition}: write a table and a value, such as utt2snr=10.")
        values.setdefault(name, set()).add(value)
    return values


def _read_list(path: Path, known: list[str], data: DataDir) -> set[str]:
    listed = {fields[0] for fields in read_fields(require(path, "Check the path of the list."))}
    unknown = listed.difference(known)
    if listed and unknown == listed:
        raise UserError(f"{data.path} has nothing that {path} lists ({some(sorted(unknown))}). Check the list.")
    if unknown:
        warn(f"{path} lists {some(sorted(unknown))}, which {data.path} does not have")
    return listed


def _take(data: DataDir, pool: Sequence[int], count: int | None, options: SubsetOptions) -> Sequence[int]:
    rules = [options.first, options.last, options.shortest, options.per_spk, options.speakers]
    if rules.count(True) > 1 or (any(rules) and count is None):
        raise UserError("give COUNT and at most one of --first, --last, --shortest, --per-spk and --speakers.")
    if count is None:
        return pool
    if options.per_spk:
        return _take_of_each_speaker(data, pool, count)
    if count > len(pool):
        raise UserError(f"{data.path} has only {len(pool)} utterances to choose from, not {count}. Ask for fewer.")
    if options.speakers:
        return _take_whole_speakers(data, pool, count, options.seed)
    if options.shortest:
        lengths = _lengths(data)
        keys = data.utterances
        shortest_first = sorted(pool, key=lambda position: lengths[keys[position]])
        return sorted(shortest_first[:count])
    if options.first:
        return pool[:count]
    if options.last:
        return pool[-count:]
    return evenly_spaced(pool, count)


def _take_of_each_speaker(data: DataDir, pool: Sequence[int], count: int) -> list[int]:
    chosen: list[int] = []
    for group in group_by_speaker(pool, _speakers_at(data, pool)).values():
        chosen += evenly_spaced(group, count)
    return sorted(chosen)


def _take_whole_speakers(data: DataDir, pool: Sequence[int], count: int, seed: int) -> list[int]:
    groups = list(group_by_speaker(pool, _speakers_at(data, pool)).values())
    random.Random(seed).shuffle(groups)
    chosen: list[int] = []
    while len(chosen) < count:
        chosen += groups.pop()
    return sorted(chosen)


def _lengths(data: DataDir) -> dict[str, float]:
    if "utt2dur" in data:
        return data.numbers("utt2dur")
    if "segments" in data and "feats.scp" not in data:
        segments = {key: parse_segment(data, key) for key in data.need("segments")}
        return {key: (segment.end or float("inf")) - segment.start for key, segment in segments.items()}
    return data.frame_counts()
