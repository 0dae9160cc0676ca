"""transcribe: print the words that a packed system finds in audio files or data directories."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from steps_py.console import warn_all
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import run_without_output
from steps_py.jobs.task import call
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.file_names import location_of
from steps_py.options import Device, option
from steps_py.steps.system.audio_inputs import sort_inputs
from steps_py.steps.system.description import read_system
from steps_py.steps.system.outcome import Transcripts


@dataclass(frozen=True)
class TranscribeOptions(Device):
    format: Literal["text", "ctm"] = option("text", "`id words`, or a line with the times of each word.")
    ignore_speakers: bool = option(False, "Take each utterance of a data directory on its own, as files are.")
    channel: int | None = option(None, "Channel of multi-channel audio, from 0 (default: the one with speech).", low=0)


def print_transcripts(directory: Path, inputs: Sequence[Path], options: TranscribeOptions, jobs: Jobs) -> None:
    read_system(directory)  # a wrong path or a damaged system is refused before any job starts
    directories, files, problems = sort_inputs(inputs)
    locations = {key: location_of(path) for key, path in files.items()}
    data = [DataDir(path) for path in directories]
    utterances = len(files) + sum(len(one.utterances) for one in data)
    speakers = len(files) + sum(len(one.speakers) for one in data)
    if options.ignore_speakers:
        speakers = utterances
    count = min(jobs.nj, speakers)

    transcripts = Transcripts(problems=problems)
    if count == 1 and jobs.cmd == "local":
        transcripts.add(transcribe_share(Path(), directory, directories, locations, options, 0, 1))
    elif count:
        calls = [call(transcribe_share, directory, directories, locations, options, job, count) for job in range(count)]
        for share in run_without_output("transcribe", calls, jobs, utterances):
            transcripts.add(share)

    warn_all(transcripts.warnings)
    for key, words in transcripts.sorted_words().items():
        if options.format == "text":
            print(key, *(word.text for word in words))
        else:
            for word in words:
                print(f"{key} 1 {word.start:.2f} {word.duration:.2f} {word.text}")
    transcripts.require_complete()


def transcribe_share(
    folder: Path,
    directory: Path,
    directories: list[Path],
    files: dict[str, str],
    options: TranscribeOptions,
    job: int,
    jobs: int,
) -> Transcripts:
    """One job. Every task is given a folder, but this one writes nothing."""
    from steps_py.steps.system.system import System

    with System(directory, options.device, options.channel) as system:
        return system.transcribe_share(directories, files, options.ignore_speakers, job, jobs)
