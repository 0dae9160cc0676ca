"""A data directory: which tables it has, what they are keyed by, and how to cut them down together."""

import operator
import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby, islice, pairwise
from pathlib import Path
from typing import Literal, TypeVar

from steps_py.errors import UserError, require, some
from steps_py.files import read_text, split_words
from steps_py.kaldi import chain
from steps_py.kaldi.programs import query
from steps_py.kaldi.tables import Table, archive_of, format_table, read_table, select

T = TypeVar("T")
Scope = Literal["utterance", "speaker", "recording"]

FEATURE_FILES = ("feats.scp", "cmvn.scp", "vad.scp", "utt2num_frames", "frame_shift")
# Carried along whole, but for stm, which loses the lines of recordings that are gone.
PLAIN_FILES = ("frame_shift", "glm", "stm", chain.FILE)
TABLE_PATTERNS = ("utt2*", "spk2*", "reco2*", "text", "segments", "wav.scp", *FEATURE_FILES, *PLAIN_FILES)
# The copies of the tables that upstream's scripts make for their jobs.
SPLIT_PATTERN = "split[0-9]*/1/utt2spk"

_KALDI_SCOPES: dict[str, Scope] = {
    **dict.fromkeys(("text", "segments", "feats.scp", "vad.scp"), "utterance"),
    "cmvn.scp": "speaker",
    "wav.scp": "recording",
}
_PREFIX_SCOPES: dict[str, Scope] = {"utt": "utterance", "spk": "speaker", "reco": "recording"}
_TWO_COLUMNS = re.compile(r"(?:\S++ \S++\n)++")
# From this size on it pays to import numpy and to cut tables by line number.
LARGE = 20_000
# Hidden files, backups, logs, audio, archives, spreadsheets, and copies such as wav.scp.2.
_NOT_A_TABLE = re.compile(r"\..*|.*(~|\.(bak|old|orig|tmp|log|wav|flac|sph|ark|json|tsv|csv|gz))|(wav|feats)\.scp.+")


class DataDir:
    """Tables are read when first used. `spk2utt` is never read: it follows from `utt2spk`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._tables: dict[str, Table] = {}
        require(path, "Check the path of the data directory.")
        require(path / "utt2spk", f"Is {path} a finished data directory? `steps-py make-data` writes one.")

    def __getitem__(self, name: str) -> Table:
        if name not in self._tables:
            made_by_features = name in FEATURE_FILES
            cure = f"Run `steps-py make-feats {self.path}`." if made_by_features else "This step needs it."
            self._tables[name] = read_table(require(self.path / name, cure))
        return self._tables[name]

    def __contains__(self, name: str) -> bool:
        return (self.path / name).is_file()

    def with_tables(self, tables: Mapping[str, Table]) -> "DataDir":
        """This directory as it would be with other tables, such as those of a subset."""
        changed = DataDir(self.path)
        changed._tables = self._tables | dict(tables)
        return changed

    @cached_property
    def utt2spk(self) -> Table:
        table = self["utt2spk"]
        if not table:
            raise UserError(f"{self.path / 'utt2spk'} is empty. Prepare the data again.")
        if malformed := {speaker for speaker in set(table.values()) if len(split_words(speaker)) != 1}:
            utterances = some(key for key, speaker in table.items() if speaker in malformed)
            raise UserError(f"{self.path / 'utt2spk'}: give exactly one speaker id, without spaces, for {utterances}.")
        return table

    @cached_property
    def columns(self) -> tuple[list[str], list[str]]:
        """The utterances in order, and the speaker of each. A clean utt2spk need not become a dict for that."""
        if "utt2spk" not in self._tables:
            text = read_text(self.path / "utt2spk")
            fields = text.split()
            keys = fields[::2]
            if _TWO_COLUMNS.fullmatch(text) and _is_strictly_sorted(keys):
                return keys, fields[1::2]
        utt2spk = self.utt2spk
        keys = sorted(utt2spk)
        return keys, [utt2spk[key] for key in keys]

    @property
    def utterances(self) -> list[str]:
        return self.columns[0]

    @cached_property
    def speakers(self) -> dict[str, list[str]]:
        return group_by_speaker(*self.columns)

    @cached_property
    def scopes(self) -> dict[str, Scope]:
        """Every table that is present. Files with names that Kaldi does not know count if their keys are ours."""
        scopes = {}
        for entry in sorted(os.scandir(self.path), key=lambda entry: entry.name):
            name = entry.name
            if not entry.is_file() or name in ("spk2utt", *PLAIN_FILES) or _NOT_A_TABLE.fullmatch(name):
                continue
            scope = scope_by_name(name) or self._scope_by_keys(name)
            if scope:
                scopes[name] = scope
        return scopes

    def _scope_by_keys(self, name: str) -> Scope | None:
        with (self.path / name).open(encoding="utf-8-sig", errors="replace") as stream:
            first_key = _first_word(stream.readline(1000).strip())
        if first_key not in self.utt2spk and first_key not in self.speakers:
            return None
        try:
            self[name]
        except UserError:  # several lines for one key, as in a CTM
            return None
        return "utterance" if first_key in self.utt2spk else "speaker"

    def per_utterance(self, name: str) -> Table:
        """An utterance or speaker table, named within the directory or by its path, keyed by utterance."""
        path = self.path / name if name in self else Path(name)
        if not path.is_file():
            raise UserError(f"there is no table {name}. {self.path} has {', '.join(self.scopes)}.")
        table = read_table(path)
        entries = {key: table.get(key, table.get(speaker)) for key, speaker in self.utt2spk.items()}
        found = {key: value for key, value in entries.items() if value is not None}
        if not found:
            raise UserError(f"{path} has none of the utterances or speakers of {self.path}. Give a table of this data.")
        return found

    def recordings(self, utterances: Iterable[str]) -> set[str]:
        if "segments" not in self:
            return set(utterances)
        segments = self["segments"]
        return {_first_word(segments[key]) for key in utterances if key in segments}

    def need(self, name: str) -> Table:
        """A table that must cover the directory."""
        table = self[name]
        scope = scope_by_name(name)
        wanted: Collection[str] = self.speakers if scope == "speaker" else self.utt2spk
        if scope == "recording":
            wanted = self.recordings(self.utt2spk)
        cure = f"Add them, or run `steps-py fix-data {self.path}` to drop what is incomplete."
        if name in FEATURE_FILES:
            cure = f"Run `steps-py make-feats {self.path}`."
        if missing := [key for key in wanted if key not in table]:
            raise UserError(f"{self.path / name} has no entry for {some(sorted(missing))}. {cure}")
        # Spare entries mean that utt2spk has lost lines. But a recording may well have no segment.
        must_match = name in ("text", "segments") or (name == "wav.scp" and "segments" not in self)
        if must_match and len(table) > len(wanted):
            raise UserError(f"{self.path / 'utt2spk'} lacks {some(sorted(set(table) - set(wanted)))} of {name}. {cure}")
        return table

    def subset(self, utterances: Collection[str], names: Iterable[str] | None = None) -> dict[str, Table]:
        """All tables or the named ones, cut down to these utterances."""
        tables = {}
        for name in self.scopes if names is None else names:
            keys: Collection[str] = utterances
            if self.scopes[name] == "speaker":
                keys = sorted({self.utt2spk[key] for key in utterances})  # digests depend on the order
            elif self.scopes[name] == "recording":
                keys = sorted(self.recordings(utterances))
            tables[name] = select(self[name], keys)
        return tables

    def plain_files(self, utterances: Collection[str]) -> dict[str, str]:
        """The files that are not tables, to go with a subset."""
        texts = {name: read_text(self.path / name) for name in PLAIN_FILES if name in self}
        if "stm" in texts:
            kept = self.recordings(utterances)
            if "reco2file_and_channel" in self:
                # An stm file then names recordings by their files.
                files_and_channels = select(self["reco2file_and_channel"], kept).values()
                kept |= {_first_word(value) for value in files_and_channels}
            lines = [line for line in texts["stm"].split("\n") if line.strip()]
            texts["stm"] = "".join(f"{line}\n" for line in lines if line.startswith(";;") or line.split()[0] in kept)
        return texts

    def numbers(self, name: str) -> dict[str, float]:
        try:
            return {key: float(value) for key, value in self.need(name).items()}
        except ValueError as error:
            raise UserError(f"{self.path / name}: {error}. Correct the line.") from None

    def frame_counts(self) -> dict[str, float]:
        if "utt2num_frames" in self:
            return self.numbers("utt2num_frames")
        lines = query("feat-to-len", "scp:-", "ark,t:-", feed=format_table(self.need("feats.scp"))).splitlines()
        counts = {}
        for line in lines:
            key, frames = line.split()
            counts[key] = float(frames)
        return counts

    @cached_property
    def archives(self) -> list[str]:
        entries = [*self.need("feats.scp").values(), *self.need("cmvn.scp").values()]
        return sorted({archive_of(entry) for entry in entries})

    def read_chain(self) -> chain.Chain:
        """The description of features lies beside their archives, so it stays true whatever tool rewrites feats.scp."""
        own = chain.read_chain(self.path)
        if "feats.scp" not in self:
            return own
        archives = {archive_of(entry) for entry in self["feats.scp"].values()}
        described = []
        for folder in sorted({Path(archive).parent for archive in archives}):
            beside_archives = chain.read_chain(folder)
            if beside_archives.features:
                described.append((folder, beside_archives))
        if not described:
            return own
        first_folder, first = described[0]
        for folder, other in described:
            chain.check_same_features(first.features, first_folder, other.features, folder)
        _, last = described[-1]
        return replace(own, features=last.features, feature_stages=last.feature_stages)


def _is_strictly_sorted(keys: list[str]) -> bool:
    """With map, the comparisons run in C, which matters for millions of utterances."""
    following = islice(keys, 1, None)
    return all(map(operator.lt, keys, following))


def _first_word(text: str) -> str:
    words = split_words(text)
    return words[0] if words else ""


def scope_by_name(name: str) -> Scope | None:
    """What a table is keyed by, if Kaldi knows its name or that name is of the form utt2x, spk2x or reco2x."""
    if name in _KALDI_SCOPES:
        return _KALDI_SCOPES[name]
    prefix, separator, _ = name.partition("2")
    return _PREFIX_SCOPES.get(prefix) if separator else None


def group_by_speaker(utterances: Sequence[T], speakers: Iterable[str]) -> dict[str, list[T]]:
    """A speaker's utterances nearly always stand together, and whole runs are much quicker to copy than each."""
    groups: dict[str, list[T]] = {}
    end = 0
    for speaker, run in groupby(speakers):
        start = end
        end += len(list(run))
        groups.setdefault(speaker, []).extend(utterances[start:end])
    return groups


def format_spk2utt(speakers: Mapping[str, list[str]]) -> str:
    return format_table({speaker: " ".join(keys) for speaker, keys in speakers.items()})


def check_speaker_order(utt2spk: Mapping[str, str], directory: Path) -> None:
    """Kaldi needs utterances and their speakers to sort alike."""
    keys = sorted(utt2spk)
    speakers = [utt2spk[key] for key in keys]
    if speakers != sorted(speakers):
        first, second = next((a, b) for a, b in pairwise(keys) if utt2spk[a] > utt2spk[b])
        raise UserError(
            f"{directory / 'utt2spk'} does not sort by speaker as it does by utterance:\n"
            f"  {first} {utt2spk[first]}\n  {second} {utt2spk[second]}\n"
            f"Start each utterance id with its speaker and a hyphen: `steps-py fix-data --prefix-speakers {directory}`."
        )


def format_data_dir(tables: Mapping[str, Table]) -> dict[str, str]:
    """The text of each file, `spk2utt` included."""
    utt2spk = tables["utt2spk"]
    keys = sorted(utt2spk)
    spk2utt = format_spk2utt(group_by_speaker(keys, [utt2spk[key] for key in keys]))
    return {name: format_table(table) for name, table in tables.items()} | {"spk2utt": spk2utt}
