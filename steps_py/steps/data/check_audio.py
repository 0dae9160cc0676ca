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
_BLOCK = 1 << 20


def find_bad_audio(sources: Sequence[Source], jobs: Jobs) -> dict[str, str]:
    """The cause for each unusable utterance."""
    launcher = make_launcher(jobs.cmd)
    # Cluster jobs need a folder that they can see.
    parent = None if jobs.cmd == "local" else Path.cwd()
    with tempfile.TemporaryDirectory(prefix=".check-", dir=parent) as scratch, progress("check audio") as show:
        try:
            step = Step(Path(scratch), Path(scratch), "", launcher, show)
            results = step.run(
                "read", [call(inspect, list(part)) for part in even_parts(sources, jobs.nj)], len(sources)
            )
        finally:
            launcher.close()
    return {key: cause for result in results for key, cause in result.value.items()}


def inspect(folder: Path, sources: list[Source]) -> dict[str, str]:
    return visit_utterances(sources, lambda _, audio: check_usable(audio))[1]


def check_usable(audio: UtteranceAudio) -> None:
    if audio.length < SHORTEST_SECONDS * audio.rate:
        raise UserError(f"it is only {audio.length} samples long, less than one frame")
    blocks = (audio.read(first, min(first + _BLOCK, audio.length)) for first in range(0, audio.length, _BLOCK))
    if not sum(bool((block != block[:, :1]).any()) for block in blocks):
        raise UserError(f"{audio.source.location} is silent")
