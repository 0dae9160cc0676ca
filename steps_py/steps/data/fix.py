"""fix-data: sort and clean the tables in place, and drop the utterances that are incomplete."""

from dataclasses import dataclass
from pathlib import Path

from steps_py.console import say, warn
from steps_py.errors import UserError, some
from steps_py.files import write_atomically
from steps_py.jobs.clearing import Clearing
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.output import misleading_names
from steps_py.jobs.step import locked
from steps_py.kaldi.datadir import SPLIT_PATTERN, DataDir, check_speaker_order, format_data_dir
from steps_py.kaldi.sources import read_sources
from steps_py.kaldi.tables import Table
from steps_py.options import option
from steps_py.steps.data.output import referenced_files

# An utterance is no use without its entry in these.
ESSENTIAL = ("segments", "text", "feats.scp", "wav.scp")
# These can be computed again, so a gap costs the table and not the utterance.
DERIVED = ("utt2dur", "reco2dur", "utt2num_frames", "cmvn.scp", "vad.scp")


@dataclass(frozen=True)
class FixOptions:
    check_audio: bool = option(False, "Also drop utterances whose audio is missing, damaged, silent or too short.")
    prefix_speakers: bool = option(False, "Rename utterances to SPEAKER-ID, so that both sort alike.")


def fix_data(path: Path, options: FixOptions, jobs: Jobs) -> None:
    DataDir(path)  # refuse a wrong path before the lock creates it
    with locked(path):
        data = DataDir(path)
        kept = _complete_utterances(data)
        tables = data.subset(kept)
        if options.check_audio:
            kept -= _bad_audio(data, tables, jobs)
            tables = data.subset(kept)
        if not kept:
            raise UserError(
                f"no utterance of {path} would be left, so nothing was changed. Do its tables use the same ids?"
            )
        for name in DERIVED:
            if name in tables and _has_gaps(data, tables, name):
                warn(f"removed {name}, which is incomplete and can be computed again")
                del tables[name]
        if "utt2uniq" in tables:
            tables["utt2uniq"] = {key: tables["utt2uniq"].get(key, key) for key in kept}
        if "spk2gender" in tables:
            tables["spk2gender"] = {key: value.lower() for key, value in tables["spk2gender"].items()}
        if options.prefix_speakers:
            tables = _with_speaker_prefixes(data, tables)
        _replace_files(data, format_data_dir(tables) | data.plain_files(kept))
        check_speaker_order(tables["utt2spk"], path)
        say(f"{path}: kept {len(kept)} of {len(data.utt2spk)} utterances")


def _complete_utterances(data: DataDir) -> set[str]:
    kept = set(data.utt2spk)
    for name in ESSENTIAL:
        if name not in data:
            continue
        table = data[name]
        if name == "wav.scp" and "segments" in data:
            lacking = {key for key in kept if not table.get(data.recordings([key]).pop())}
        else:
            # A transcript may be empty, since an utterance may have no words.
            usable = table.keys() if name == "text" else {key for key, value in table.items() if value}
            lacking = kept.difference(usable)
            if strays := sorted(set(table).difference(data.utt2spk)):
                warn(f"dropped {some(strays)} from {name}: not in utt2spk")
        if lacking:
            warn(f"dropped {some(sorted(lacking))}: not in {name}")
        kept -= lacking
    return kept


def _bad_audio(data: DataDir, tables: dict[str, Table], jobs: Jobs) -> set[str]:
    from steps_py.steps.data.check_audio import find_bad_audio

    if not tables["utt2spk"]:
        return set()
    bad = find_bad_audio(read_sources(data.with_tables(tables)), jobs)
    for key, cause in bad.items():
        warn(f"dropped {key}: {cause}")
    return set(bad)


def _has_gaps(data: DataDir, tables: dict[str, Table], name: str) -> bool:
    utt2spk = tables["utt2spk"]
    complete = {"utterance": utt2spk, "speaker": set(utt2spk.values()), "recording": data.recordings(utt2spk)}
    return len(tables[name]) < len(complete[data.scopes[name]])


def _with_speaker_prefixes(data: DataDir, tables: dict[str, Table]) -> dict[str, Table]:
    new_ids = {}
    for key, speaker in tables["utt2spk"].items():
        new_ids[key] = key if key.startswith(f"{speaker}-") else f"{speaker}-{key}"
    if len(set(new_ids.values())) < len(new_ids):
        raise UserError(f"speaker prefixes would give two utterances of {data.path} one id. Rename them yourself.")
    # Without segments, each recording has the id of its utterance.
    renamed_scopes = {"utterance"} if "segments" in tables else {"utterance", "recording"}
    renamed = dict(tables)
    for name, table in tables.items():
        if data.scopes[name] in renamed_scopes:
            renamed[name] = {new_ids[key]: value for key, value in table.items()}
    return renamed


def _replace_files(data: DataDir, texts: dict[str, str]) -> None:
    gone = [name for name in data.scopes if name not in texts]
    changed = [name for name in texts if name not in data or (data.path / name).read_bytes() != texts[name].encode()]
    if not gone and not changed:
        return
    clearing = Clearing(data.path, referenced_files({name: data[name] for name in ESSENTIAL if name in data}))
    backups = {clearing.copy_to_backup(name) for name in changed if name in data}
    for backup in backups:
        say(f"the old tables are in {backup}")
    for name in changed:
        write_atomically(data.path / name, texts[name])
    clearing.clear([*gone, *misleading_names(data.path, [SPLIT_PATTERN], clearing, {})], written={})
