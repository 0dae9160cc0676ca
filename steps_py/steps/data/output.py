"""Writing a data directory as a step's output."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from steps_py.files import digest, write_atomically
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import Step, open_step
from steps_py.kaldi.datadir import SPLIT_PATTERN, TABLE_PATTERNS
from steps_py.kaldi.pipe_files import PipeReader
from steps_py.kaldi.tables import archive_of


def data_output(directory: Path, sources: Iterable[Path | str]) -> StepOutput:
    return StepOutput(directory, "utt2spk", (*TABLE_PATTERNS, SPLIT_PATTERN), sources=sources, correctable=["*"])


def stage_files(step: Step, texts: Mapping[str, str | bytes]) -> None:
    for name, text in texts.items():
        write_atomically(step.staging / name, text)


def publish_tables(
    name: str, texts: Mapping[str, str | bytes], out: Path, sources: Callable[[], list[Path | str]]
) -> None:
    """For steps that only rearrange tables.

    Their result stands in for their inputs, so a change that does not reach the output, such as features that only
    one of the combined sets has, does not throw away what was computed from it.
    """
    digests = {file: digest(text.encode() if isinstance(text, str) else text) for file, text in texts.items()}

    def sources_if_needed() -> Iterator[Path | str]:
        """Listing them takes time, and only matters if something has to make room."""
        yield from sources()

    with open_step(name, data_output(out, sources_if_needed()), {}, digests) as step:
        if step:
            stage_files(step, texts)


def referenced_files(tables: Mapping[str, Mapping[str, str]]) -> list[str]:
    """The audio files and archives that the tables point into."""
    reader = PipeReader()
    files = []
    for name in ("wav.scp", "feats.scp"):
        for location in tables.get(name, {}).values():
            files += reader.files_of(location[:-1]).files if location.endswith("|") else [archive_of(location)]
    return list(dict.fromkeys(files))
