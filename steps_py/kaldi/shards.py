"""The tables that one job needs, in a folder of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from steps_py.console import say
from steps_py.files import write_atomically
from steps_py.kaldi.datadir import DataDir, format_data_dir
from steps_py.kaldi.split import speaker_split
from steps_py.kaldi.tables import Table, with_absolute_paths


@dataclass(frozen=True)
class Shard:
    folder: Path
    utterances: Sequence[str]


def split_by_speaker(data: DataDir, nj: int, say_if_fewer: bool = True) -> list[list[str]]:
    if nj > len(data.speakers) and say_if_fewer:
        say(f"{data.path} has {len(data.speakers)} speakers, so that many jobs are used and not {nj}")
    return speaker_split(list(data.speakers.values()), min(nj, len(data.speakers)))


def write_shards(data: DataDir, parts: Sequence[Sequence[str]], folder: Path, text: Table | None = None) -> list[Shard]:
    """A numbered folder for each part. `text` is the transcripts as word numbers, for the jobs that need them."""
    by_utterance = {"utt2spk": data.utt2spk, "feats.scp": data["feats.scp"]}
    if text:
        by_utterance["text"] = text
    shards = []
    for number, keys in enumerate(parts, 1):
        tables = {}
        for name, table in by_utterance.items():
            tables[name] = {key: table[key] for key in keys}
        tables["cmvn.scp"] = {speaker: data["cmvn.scp"][speaker] for speaker in tables["utt2spk"].values()}
        for name in ("feats.scp", "cmvn.scp"):
            tables[name] = with_absolute_paths(tables[name])
        shard = Shard(folder / str(number), keys)
        for name, content in format_data_dir(tables).items():
            # A job of an interrupted run may still be reading the same file.
            if not (shard.folder / name).exists():
                write_atomically(shard.folder / name, content)
        shards.append(shard)
    return shards
