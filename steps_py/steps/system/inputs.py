"""What transcribe is given, as the tables of data directories, without the audio that it could not use."""

from collections.abc import Sequence
from pathlib import Path

from steps_py.console import warn
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import Output, Step, open_step
from steps_py.jobs.task import call
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.file_names import location_of
from steps_py.kaldi.sources import CONTEXT_TABLE, Source, read_sources
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.tables import Table, select
from steps_py.steps.system.audio_inputs import find_recordings

Tables = dict[str, Table]


def tables_of_inputs(
    inputs: Sequence[Path], ignore_speakers: bool, channel: int | None, work: Path, jobs: Jobs
) -> tuple[list[Tables], list[str]]:
    """The tables of each data directory that is given, and of all loose files; and a line for all that is left out."""
    directories = [path for path in inputs if (path / "utt2spk").exists()]
    files, problems = find_recordings([path for path in inputs if path not in directories])
    with open_step("inputs", Output(work, "none"), {}, {}, jobs) as step:
        assert step
        reader = _InputReader(step, jobs.nj, channel, problems)
        groups = [reader.tables_of_directory(DataDir(path), ignore_speakers) for path in directories]
        groups.append(reader.tables_of_files(files))
    return [tables for tables in groups if tables["utt2spk"]], problems


class _InputReader:
    def __init__(self, step: Step, job_count: int, channel: int | None, problems: list[str]) -> None:
        self._step = step
        self._job_count = job_count
        self._channel = channel
        self._problems = problems

    def tables_of_directory(self, data: DataDir, ignore_speakers: bool) -> Tables:
        usable = self._usable(read_sources(data))
        tables = data.subset(usable, [name for name in ("wav.scp", "segments", CONTEXT_TABLE) if name in data])
        tables["utt2spk"] = {key: key if ignore_speakers else data.utt2spk[key] for key in usable}
        return tables

    def tables_of_files(self, files: dict[str, Path]) -> Tables:
        """Compressed audio is decoded once, rather than by each step."""
        from steps_py.steps.data.convert import convert_audio

        audio = {key: location_of(path) for key, path in files.items()}
        calls = [call(convert_audio, select(audio, part), None) for part in even_parts(sorted(audio), self._job_count)]
        sources = []
        for result in self._step.run("convert", calls):
            self._step.keep_all(result.folder)
            self._problems += result.value.unreadable.values()
            for damage in result.value.damaged.values():
                warn(f"{damage}; what is there was taken")
            for key in result.value.seconds:
                copy = result.value.copies.get(key)
                sources.append(Source(key, str(result.folder / copy) if copy else audio[key]))
                if copy:  # it gets there when the step ends
                    audio[key] = str(self._step.out / copy)
        usable = self._usable(sources)
        return {"wav.scp": select(audio, usable), "utt2spk": {key: key for key in usable}}

    def _usable(self, sources: list[Source]) -> list[str]:
        from steps_py.steps.data.check_audio import find_unreadable

        calls = [call(find_unreadable, list(part), self._channel) for part in even_parts(sources, self._job_count)]
        causes: dict[str, str] = {}
        for result in self._step.run("check", calls):
            causes |= result.value
        self._problems += [f"{key}: {cause}" for key, cause in causes.items()]
        return [source.utterance for source in sources if source.utterance not in causes]
