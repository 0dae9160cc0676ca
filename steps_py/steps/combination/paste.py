"""paste-feats: the features of several data directories side by side."""

from collections.abc import Sequence
from pathlib import Path

from steps_py.files import digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import Chain, Stage
from steps_py.kaldi.programs import run
from steps_py.kaldi.tables import Table
from steps_py.steps.data.derived import STORE, Streams, frame_counts
from steps_py.steps.decoding.tasks import pasting_command


def paste_feats(directories: Sequence[Path], out: Path, jobs: Jobs) -> None:
    streams = Streams(directories)
    inputs = streams.digests() | {"place": digest(out.resolve())}
    with open_step("paste-feats", streams.output(out), {}, inputs, jobs, check=streams.check) as step:
        if step:
            made = Chain(features=[Stage.of("paste", inputs=streams.chains())])
            calls = [call(paste, part) for part in streams.parts(step, jobs.nj)]
            streams.publish(step, "paste", calls, made)


def paste(folder: Path, tables: list[Path]) -> Table:
    run(pasting_command(tables), STORE, cwd=folder)
    return frame_counts(folder)
