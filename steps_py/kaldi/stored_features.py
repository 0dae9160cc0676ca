"""What the features of a data directory are, and whether they still belong to its audio."""

from pathlib import Path

from steps_py.errors import UserError, some
from steps_py.files import digest
from steps_py.jobs.digests import Digest, times_digest
from steps_py.jobs.file_digests import file_digests
from steps_py.kaldi.audio_digests import AudioDigests
from steps_py.kaldi.chain import read_chain
from steps_py.kaldi.datadir import DataDir, check_speaker_order
from steps_py.kaldi.sources import read_sources
from steps_py.kaldi.tables import Table, archive_of, read_table

# Lies beside the archives, so that it serves every subset and copy of the tables: `1.ark:offset digest files`.
AUDIO_TABLE = "audio_digests"
# Likewise, the CMVN statistics that each utterance counts in: `1.ark:offset cmvn.ark:offset`.
STATISTICS_TABLE = "counted_in"


def features_digest(data: DataDir) -> Digest:
    """Also checks that the features are complete, of this audio, and in the order that Kaldi's programs need."""
    check_speaker_order(data.utt2spk, data.path)
    if gone := missing_archives(data):
        raise UserError(
            f"the features of {data.path} were in {some(gone, 2)}, now gone. Run `steps-py make-feats {data.path}`."
        )
    check_features_fit_audio(data)
    check_statistics_fit_speakers(data)
    return _digest_of_tables(data)


def stored_features_digest(data: DataDir) -> Digest | None:
    """The same without the checks, or None if the archives are gone."""
    return None if missing_archives(data) else _digest_of_tables(data)


def audio_digest(data: DataDir) -> str | None:
    """Of all utterances, or None unless all of their audio is there."""
    by_utterance = audio_by_utterance(data)
    if not by_utterance or not all(files for _, files in by_utterance.values()):
        return None
    return digest(sorted((key, found) for key, (found, _) in by_utterance.items()))


def _digest_of_tables(data: DataDir) -> Digest:
    # An archive counts by its content and not by its path, so that an experiment can move.
    contents = dict(zip(data.archives, file_digests(data.archives), strict=True))
    entries = []
    for name, keys in (("feats.scp", data.utterances), ("cmvn.scp", sorted(data.speakers))):
        for entry in (data[name][key] for key in keys):
            archive = archive_of(entry)
            entries.append((contents[archive] or archive) + entry.removeprefix(archive))

    def in_version_1() -> str:
        tables = [sorted(data.need(name).items()) for name in ("utt2spk", "feats.scp", "cmvn.scp")]
        return digest([tables, times_digest(data.archives)])

    return Digest.of([data.columns, entries], in_version_1)


def missing_archives(data: DataDir) -> list[str]:
    return [archive for archive in data.archives if not archive.endswith("|") and not Path(archive).exists()]


def audio_table(data: DataDir, features: Table) -> Table:
    """The content of AUDIO_TABLE for these new entries of feats.scp."""
    now = audio_by_utterance(data)
    table = {}
    for key, entry in features.items():
        if key in now and now[key][1]:
            table[entry.rpartition("/")[2]] = f"{now[key][0]} {now[key][1]}"
    return table


def check_features_fit_audio(data: DataDir) -> None:
    """Features of other tools pass, and so do those whose audio is no longer there."""
    tables: dict[str, Table] = {}
    made_from = {}
    for key, entry in data["feats.scp"].items():
        folder, _, place = entry.rpartition("/")
        if folder not in tables:
            tables[folder] = _read_audio_table(Path(folder), data)
        if place in tables[folder]:
            made_from[key] = tables[folder][place]
    if not made_from:
        return

    changed = []
    for key, (now, files_now) in audio_by_utterance(data).items():
        then, _, files_then = made_from.get(key, now).partition(" ")
        if then != now and files_then.isdecimal() and files_now >= int(files_then):
            changed.append(key)
    if changed:
        raise UserError(
            f"the audio of {some(sorted(changed))} has changed since the features of {data.path} were made. "
            f"Run `steps-py make-feats {data.path}`, or the step that made them."
        )


def statistics_table(data: DataDir, features: Table, statistics: Table) -> Table:
    """The content of STATISTICS_TABLE for these new entries of feats.scp and cmvn.scp."""
    table = {}
    for key, entry in features.items():
        table[entry.rpartition("/")[2]] = statistics[data.utt2spk[key]].rpartition("/")[2]
    return table


def check_statistics_fit_speakers(data: DataDir) -> None:
    """Statistics that another tool has computed pass."""
    tables: dict[str, Table] = {}
    moved = []
    for key, speaker in data.utt2spk.items():
        folder, _, place = data["feats.scp"].get(key, "").rpartition("/")
        statistics_folder, _, statistics = data["cmvn.scp"].get(speaker, "").rpartition("/")
        if not folder or statistics_folder != folder:
            continue
        if folder not in tables:
            path = Path(folder) / STATISTICS_TABLE
            tables[folder] = read_table(path) if path.is_file() else {}
        if statistics.startswith("cmvn.ark:") and tables[folder].get(place, statistics) != statistics:
            moved.append(key)
    if moved:
        raise UserError(
            f"the speaker of {some(moved)} has changed since the CMVN statistics of {data.path} were made. "
            f"Run `steps-py make-feats {data.path}`, or the step that made them."
        )


def _read_audio_table(folder: Path, data: DataDir) -> Table:
    if (folder / AUDIO_TABLE).is_file():
        return read_table(folder / AUDIO_TABLE)
    made = read_chain(folder)
    if made.features and made.version > 1:
        raise UserError(f"{folder / AUDIO_TABLE} is missing. Run `steps-py make-feats {data.path}`.")
    return {}


def audio_by_utterance(data: DataDir) -> dict[str, tuple[str, int]]:
    try:
        sources = read_sources(data)
    except UserError:  # features serve without a usable wav.scp
        return {}
    return AudioDigests(sources).by_utterance()
