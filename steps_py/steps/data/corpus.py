"""The one writer that turns a corpus's records into a data directory that is valid by construction."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, some
from steps_py.files import digest, read_text
from steps_py.jobs.digests import recordings_digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import Step, open_step
from steps_py.jobs.task import call
from steps_py.kaldi.datadir import format_data_dir
from steps_py.kaldi.file_names import distinct_ids, location_of, plain_id, readable
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.tables import Table, format_seconds, select
from steps_py.steps.data.output import data_output, stage_files

# A line for each file that could not be read, so that a later run can name them without opening the audio.
UNREADABLE_FILE = "unreadable.log"


@dataclass(frozen=True)
class Utterance:
    speaker: str
    name: str
    audio: Path
    text: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)  # entries of other tables, such as utt2env or spk2gender


def write_corpus(
    name: str,
    utterances: Sequence[Utterance],
    out: Path,
    jobs: Jobs,
    rate: int | None = None,
    other_inputs: Sequence[Path] = (),
    left_out: Sequence[str] = (),
) -> None:
    """Audio that Kaldi cannot read as it is gets a 16-bit copy under `out`.

    Unreadable audio is left out. When the rest is published, an error names it, after what the caller has `left_out`.
    """
    tables = _tables(utterances)
    files = [utterance.audio for utterance in utterances]
    # wav.scp holds the absolute paths of the copies, so a directory that was moved is written again.
    inputs = {"tables": digest(tables), "audio": recordings_digest(files), "place": digest(out.resolve())}
    with open_step(name, data_output(out, [*files, *other_inputs]), {"rate": rate}, inputs, jobs) as step:
        if step:
            _write_readable(step, tables, rate, jobs)
    problems = list(left_out)
    if (out / UNREADABLE_FILE).exists():
        unreadable = read_text(out / UNREADABLE_FILE).splitlines()
        problems.append("\n    ".join([f"{len(unreadable)} file(s) that cannot be read:", *unreadable]))
    if problems:
        listed = "\n  ".join(problems)
        raise UserError(f"{out} is written, but without\n  {listed}\nMend these or move them away, or use it as it is.")


def _write_readable(step: Step, tables: dict[str, Table], rate: int | None, jobs: Jobs) -> None:
    from steps_py.steps.data.convert import convert_audio

    audio = tables["wav.scp"]
    calls = [call(convert_audio, select(audio, part), rate) for part in even_parts(sorted(audio), jobs.nj)]
    durations = tables.setdefault("utt2dur", {})
    unreadable: dict[str, str] = {}
    for result in step.run("audio", calls, len(audio)):
        step.keep_all(result.folder)
        durations |= {key: format_seconds(seconds) for key, seconds in result.value.seconds.items()}
        audio |= {key: str(step.out / copy) for key, copy in result.value.copies.items()}
        unreadable |= result.value.unreadable
        for damage in result.value.damaged.values():
            warn(f"{damage}; what is there was taken")
    if len(unreadable) == len(audio):
        raise UserError("\n  ".join([f"none of the {len(audio)} audio file(s) can be read:", *unreadable.values()]))
    if unreadable:
        tables = _without(tables, unreadable)
        stage_files(step, {UNREADABLE_FILE: "".join(f"{cause}\n" for cause in unreadable.values())})
    stage_files(step, format_data_dir(tables))


def _without(tables: dict[str, Table], dropped: Mapping[str, str]) -> dict[str, Table]:
    utterances = [key for key in tables["utt2spk"] if key not in dropped]
    speakers = {tables["utt2spk"][key] for key in utterances}
    return {name: select(table, speakers if name.startswith("spk2") else utterances) for name, table in tables.items()}


def _tables(utterances: Sequence[Utterance]) -> dict[str, Table]:
    # No character of a speaker's id sorts at or before the hyphen that follows it, so utterances sort as speakers do.
    names = {utterance.speaker for utterance in utterances}
    speaker_ids = distinct_ids({name: plain_id(name, ".") for name in names})
    tables: dict[str, Table] = {"utt2spk": {}, "wav.scp": {}}
    for key, utterance in zip(_utterance_ids(utterances, speaker_ids), utterances, strict=True):
        speaker = speaker_ids[utterance.speaker]
        tables["utt2spk"][key] = speaker
        tables["wav.scp"][key] = location_of(utterance.audio)
        if utterance.text is not None:
            words = [word for word in utterance.text.split() if word not in ("<s>", "</s>")]
            tables.setdefault("text", {})[key] = " ".join(words)
        for table, value in utterance.labels.items():
            tables.setdefault(table, {})[speaker if table.startswith("spk2") else key] = value
    return tables


def _utterance_ids(utterances: Sequence[Utterance], speaker_ids: Mapping[str, str]) -> list[str]:
    full_names = []
    proposed = {}
    for utterance in utterances:
        speaker = speaker_ids[utterance.speaker]
        key = plain_id(utterance.name, ".-")
        if key != speaker and not key.startswith(f"{speaker}-"):
            key = f"{speaker}-{key}"
        full_names.append(f"{speaker}-{utterance.name}")
        proposed[full_names[-1]] = key
    if len(proposed) < len(utterances):
        counts = Counter(full_names)
        files = [readable(one.audio) for name, one in zip(full_names, utterances, strict=True) if counts[name] > 1]
        raise UserError(f"{some(files)} would get the same utterance id. Rename them.")
    ids = distinct_ids(proposed)
    return [ids[name] for name in full_names]
