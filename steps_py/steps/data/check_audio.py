"""Opening the audio of a data directory, to find what later steps could not use."""

from collections.abc import Sequence
from pathlib import Path

from steps_py.errors import UserError
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import run_without_output
from steps_py.jobs.task import call
from steps_py.kaldi.sources import Source
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.utterance_audio import UtteranceAudio, visit_utterances

# One analysis window; Kaldi makes no features of less.
SHORTEST_SECONDS = 0.025


def find_bad_audio(sources: Sequence[Source], jobs: Jobs) -> dict[str, str]:
    """The cause for each unusable utterance."""
    calls = [call(find_unusable, list(part)) for part in even_parts(sources, jobs.nj)]
    causes: dict[str, str] = {}
    for found in run_without_output("check-audio", calls, jobs, len(sources)):
        causes |= found
    return causes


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


def _check_length(audio: UtteranceAudio) -> None:
    if audio.length < SHORTEST_SECONDS * audio.rate:
        raise UserError(f"it is only {audio.length} samples long, less than one frame")
