from pathlib import Path

from steps_py.cli.parsing import step_command
from steps_py.jobs.launcher import Jobs
from steps_py.steps.system.pack import pack
from steps_py.steps.system.transcribe import TranscribeOptions, print_transcripts


@step_command("pack", "DECODE_DIR... SYSTEM")
def pack_system(decodes: list[Path], out: Path) -> None:
    """Put all that made a scored decode into one directory.

    Of several decodes of one dev set, the best is taken.
    """
    pack(decodes, out)


@step_command("transcribe", "SYSTEM DATA_OR_AUDIO...")
def transcribe(system: Path, inputs: list[Path], options: TranscribeOptions, jobs: Jobs) -> None:
    """Print the words in audio files, folders or data directories."""
    print_transcripts(system, inputs, options, jobs)
