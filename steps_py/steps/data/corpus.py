"""The one writer that turns a corpus's records into a data directory that is valid by construction."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from steps_py.errors import UserError, some
from steps_py.files import digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import stamp_digest
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call
from steps_py.kaldi.datadir import format_data_dir
from steps_py.kaldi.sources import Source
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.tables import Table, format_seconds
from steps_py.steps.data.output import data_output, stage_files


@dataclass(frozen=True)
class Utterance:
    speaker: str
    name: str
    audio: Path
    text: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)  # entries of other tables, such as utt2env or spk2gender


def speaker_id(name: str) -> str:
    """No character of the id sorts at or before the hyphen that follows it, so utterances sort as speakers do."""
    return re.sub(r"[^\w.]", "_", name)


def utterance_id(utterance: Utterance) -> str:
    speaker, name = speaker_id(utterance.speaker), re.sub(r"[^\w.-]", "_", utterance.name)
    return name if name == speaker or name.startswith(f"{speaker}-") else f"{speaker}-{name}"


def write_corpus(name: str, utterances: Sequence[Utterance], out: Path, jobs: Jobs, rate: int | None = None) -> None:
    """Audio that Kaldi cannot read as it is gets a 16-bit copy under `out`."""
    tables = _tables(utterances)
    files = [utterance.audio for utterance in utterances]
    inputs = {"tables": digest(tables), "audio": stamp_digest(files)}
    with open_step(name, data_output(out, files), {"rate": rate}, inputs, jobs) as step:
        if not step:
            return
        from steps_py.steps.data.convert import convert_audio

        sources = [Source(key, location) for key, location in sorted(tables["wav.scp"].items())]
        calls = [call(convert_audio, list(part), rate) for part in even_parts(sources, jobs.nj)]
        for result in step.run("audio", calls, len(sources)):
            step.keep_all(result.folder)
            for key, (seconds, copy) in result.value.items():
                tables.setdefault("utt2dur", {})[key] = format_seconds(seconds)
                if copy:
                    tables["wav.scp"][key] = str(step.out / copy)
        stage_files(step, format_data_dir(tables))


def _tables(utterances: Sequence[Utterance]) -> dict[str, Table]:
    keys = [utterance_id(utterance) for utterance in utterances]
    if clashing := {key for key, count in Counter(keys).items() if count > 1}:
        files = some(str(utterance.audio) for key, utterance in zip(keys, utterances, strict=True) if key in clashing)
        raise UserError(f"{files} would get the same utterance id. Rename them.")
    tables: dict[str, Table] = {"utt2spk": {}, "wav.scp": {}}
    for key, utterance in zip(keys, utterances, strict=True):
        if "\n" in str(utterance.audio):
            raise UserError(f"{str(utterance.audio)!r} has a line break in its name. Rename it.")
        tables["utt2spk"][key] = speaker = speaker_id(utterance.speaker)
        tables["wav.scp"][key] = str(utterance.audio.absolute())
        if utterance.text is not None:
            tables.setdefault("text", {})[key] = " ".join(w for w in utterance.text.split() if w not in ("<s>", "</s>"))
        for table, value in utterance.labels.items():
            tables.setdefault(table, {})[speaker if table.startswith("spk2") else key] = value
    return tables
