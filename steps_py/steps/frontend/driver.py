"""The one driver that maps a front end over a data directory."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from steps_py.errors import UserError, some
from steps_py.files import converted, to_json
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.chain import read_chain
from steps_py.kaldi.datadir import FEATURE_FILES, DataDir
from steps_py.kaldi.sources import CONTEXT_TABLE, parse_segment, read_sources
from steps_py.kaldi.tables import Table
from steps_py.options import option
from steps_py.recognition.front_ends.front_end import FrontEnd
from steps_py.steps.frontend.render_plan import RenderPlan, run_plan

ORIGIN = "origin.json"


@dataclass(frozen=True)
class Reading:
    whole_recordings: bool = option(False, "Process recordings rather than segments, and keep the segments file.")
    channel: int | None = option(
        None, "Channel of multi-channel audio, from 0. The default is the one with speech.", low=0
    )


def tables_that_outlive_audio(data: DataDir, whole_recordings: bool = False) -> dict[str, Table]:
    """The tables that stay true when the audio is replaced."""
    tables = {}
    for name, table in data.subset(data.utterances).items():
        describes_audio = name in (*FEATURE_FILES, "wav.scp", CONTEXT_TABLE)
        describes_recordings = name == "segments" or name.startswith("reco2")
        if not describes_audio and (whole_recordings or not describes_recordings):
            tables[name] = table
    return tables


def enhance(
    data: DataDir, out: Path, front_end: FrontEnd, reading: Reading, jobs: Jobs, files: Sequence[Path] = ()
) -> None:
    """One output for each utterance or recording, under the same id. `files` are those that the front end reads."""
    sources = read_sources(data, reading.whole_recordings)
    tables = tables_that_outlive_audio(data, reading.whole_recordings)
    plain_files = {}
    if reading.whole_recordings:
        plain_files = {name: text for name, text in data.plain_files(data.utterances).items() if name in ("stm", "glm")}
        if by_channel := [key for key in tables.get("segments", ()) if parse_segment(data, key).channel is not None]:
            raise UserError(f"the segments of {some(by_channel)} name a channel. Leave out --whole-recordings.")
    # The report plays an utterance before and after the front end.
    plain_files[ORIGIN] = to_json(os.path.relpath(data.path.resolve(), out.resolve())).decode()
    chain = read_chain(data.path)
    entry = front_end.entry()
    if reading.channel is not None:
        entry = replace(entry, options=entry.options | {"channel": reading.channel})
    plan = RenderPlan(
        sources=sources,
        keys=[source.utterance for source in sources],
        front_ends=[front_end],
        choices=[0] * len(sources),
        tables=tables,
        chain=replace(chain, audio=[*chain.audio, entry]),
        plain_files=plain_files,
        channel=reading.channel,
    )
    options = converted(front_end, dict) | vars(reading)
    run_plan(front_end.name, [data.path, *files], out, plan, options, jobs)
