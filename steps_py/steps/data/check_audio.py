"""Opening the audio of a data directory, to find what later steps could not use."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from steps_py.console import progress
from steps_py.errors import UserError
from steps_py.jobs.launcher import Jobs, make_launcher
from steps_py.jobs.step import Step
from steps_py.jobs.task import call
from steps_py.kaldi.sources import Source
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.utterance_audio import UtteranceAudio, visit_utterances

# One analysis window; Kaldi makes no features of less.
SHORTEST_SECONDS = 0.025


def find_bad_audio(sources: Sequence[Source], jobs: Jobs) -> dict[str, str]:
    """The cause for each unusable utterance."""
    launcher = make_launcher(jobs.cmd)
    # Cluster jobs need a folder that they can see.
    parent = None if jobs.cmd == "local" else Path.cwd()
    with tempfile.TemporaryDirectory(prefix=".check-", dir=parent) as scratch, progress("check audio") as show:
        try:
            step = Step(Path(scratch), Path(scratch), "", launcher, show)
            results = step.run(
                "read", [call(find_unusable, list(part)) for part in even_parts(sources, jobs.nj)], len(sources)
            )
        finally:
            launcher.close()
    return {key: cause for result in results for key, cause in result.value.items()}


def find_unusable(folder: Path, sources: list[Source]) -> dict[str, str]:
    """The cause for each utterance that cannot be read, is too short or is silent."""

    def check(position: int, audio: UtteranceAudio) -> None:
        _check_length(audio)
        # Every block is read, as damage may lie anywhere.
        block_varies = [(block != block[:, :1]).any() for block in audio.blocks()]
        if not any(block_varies):
            raise UserError(f"{audio.source.location} is silent")

    _, causes = visit_utterances(sources, check)
    return causes


def find_unreadable(folder: Path, sources: list[Source], channel: int | None) -> dict[str, str]:
    """The cause for each utterance that cannot be read, is too short or lacks the channel."""

    def check(position: int, audio: UtteranceAudio) -> None:
        _check_length(audio)
        if channel is not None:
            audio.channel(channel)
        for _ in audio.blocks():
            pass

    _, causes = visit_utterances(sources, check)
    return causes


def _check_length(audio: UtteranceAudio) -> None:
    if audio.length < SHORTEST_SECONDS * audio.rate:
        raise UserError(f"it is only {audio.length} samples long, less than one frame")
