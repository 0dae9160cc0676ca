"""combine-data: several data directories as one."""

from collections.abc import Sequence
from pathlib import Path

from steps_py.console import say, warn
from steps_py.errors import UserError, some
from steps_py.kaldi import chain
from steps_py.kaldi.datadir import FEATURE_FILES, DataDir, check_speaker_order, format_data_dir
from steps_py.kaldi.sources import CONTEXT_TABLE
from steps_py.kaldi.tables import Table, merge_tables
from steps_py.steps.data.output import publish_tables, referenced_files


def combine_data(out: Path, sources: Sequence[Path]) -> None:
    parts = [DataDir(source) for source in sources]
    part_tables = [part.subset(part.utterances) for part in parts]
    _check_distinct(parts)
    _fill_gaps(part_tables)
    in_all = set(part_tables[0]).intersection(*part_tables)
    names = [name for name in part_tables[0] if name in in_all]
    if partial := sorted(_names_in_any(part_tables) - in_all - set(FEATURE_FILES)):
        warn(f"left out {', '.join(partial)}, which not all of the directories have")
    if "feats.scp" in names:
        features = [part.read_chain().features for part in parts]
        for part, stages in zip(parts, features, strict=True):
            chain.check_same_features(features[0], parts[0].path, stages, part.path)
    if "cmvn.scp" in names and _conflicts("cmvn.scp", part_tables):
        names.remove("cmvn.scp")
        say(f"the directories share speakers, whose statistics no longer hold: run `steps-py make-feats {out}`")
    merged = {}
    for name in names:
        if conflicts := _conflicts(name, part_tables):
            raise UserError(f"the directories disagree on {some(conflicts)} in {name}. Give them different ids.")
        merged[name] = merge_tables(tables[name] for tables in part_tables)
    try:
        check_speaker_order(merged["utt2spk"], out)
    except UserError as error:
        warn(str(error))
    texts = format_data_dir(merged) | _plain_files(parts)
    publish_tables("combine-data", texts, out, lambda: [*sources, *referenced_files(merged)])


def _names_in_any(part_tables: Sequence[dict[str, Table]]) -> set[str]:
    return set().union(*part_tables)


def _check_distinct(parts: Sequence[DataDir]) -> None:
    seen: set[str] = set()
    for part in parts:
        if repeated := seen.intersection(part.utt2spk):
            raise UserError(f"{part.path} repeats the utterances {some(sorted(repeated))}. Give the copies other ids.")
        seen.update(part.utt2spk)


def _fill_gaps(part_tables: Sequence[dict[str, Table]]) -> None:
    """Make the tables whose absence has a meaning, so that the other directories' entries survive."""
    present = _names_in_any(part_tables)
    for tables in part_tables:
        keys = tables["utt2spk"]
        durations = tables.get("utt2dur", {})
        defaults = {
            "utt2uniq": {key: key for key in keys},
            "utt2noise": dict.fromkeys(keys, "clean"),
            "utt2snr": dict.fromkeys(keys, "clean"),
            "segments": {key: f"{key} 0 {durations.get(key, -1)}" for key in keys},
            CONTEXT_TABLE: {},
        }
        for name in present.intersection(defaults):
            tables.setdefault(name, defaults[name])


def _conflicts(name: str, part_tables: Sequence[dict[str, Table]]) -> list[str]:
    """The keys to which the directories give different values."""
    seen: Table = {}
    conflicts = []
    for tables in part_tables:
        for key, value in tables[name].items():
            first_value = seen.setdefault(key, value)
            if value != first_value:
                conflicts.append(key)
    return conflicts


def _plain_files(parts: Sequence[DataDir]) -> dict[str, str]:
    """The files that are the same in all directories, and their stm files merged."""
    files = [part.plain_files(part.utterances) for part in parts]
    texts = {}
    for name, text in files[0].items():
        if all(other.get(name) == text for other in files):
            texts[name] = text
    if all("stm" in other for other in files):
        lines = set("".join(other["stm"] for other in files).split("\n")) - {""}
        texts["stm"] = "".join(f"{line}\n" for line in sorted(lines, key=_stm_order))
    return texts


def _stm_order(line: str) -> tuple[list[str], float, str]:
    """Comments come first. sclite needs the rest sorted by file, channel and start."""
    fields = line.split()
    if line.startswith(";;"):
        return [], 0.0, line
    try:
        return fields[:2], float(fields[3]), line
    except (IndexError, ValueError):
        layout = "file channel speaker start end words"
        raise UserError(f"an stm file has `{line.strip()}`, which is not `{layout}`. Correct the line.") from None
