"""The one driver that maps a front end over a data directory."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from steps_py.console import warn
from steps_py.errors import UserError, some
from steps_py.files import converted, digest, from_json, to_json, write_delimited
from steps_py.jobs.digests import Digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import Step, open_step
from steps_py.jobs.task import call
from steps_py.kaldi.audio_digests import AudioDigests
from steps_py.kaldi.chain import FILE as CHAIN
from steps_py.kaldi.chain import Chain, read_chain
from steps_py.kaldi.datadir import FEATURE_FILES, DataDir, format_data_dir
from steps_py.kaldi.sources import CONTEXT_TABLE, UNCLEAR_CHANNEL_NOTE, Source, parse_segment, read_sources, wav_name
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.tables import Table, format_seconds
from steps_py.options import option
from steps_py.recognition.front_ends.front_end import FrontEnd
from steps_py.steps.data.output import data_output, stage_files

DIAGNOSTICS, ORIGIN = "diagnostics.tsv", "origin.json"


@dataclass(frozen=True)
class Reading:
    whole_recordings: bool = option(False, "Process recordings rather than segments, and keep the segments file.")
    channel: int | None = option(
        None, "Channel of multi-channel audio, from 0. The default is the one with speech.", low=0
    )


@dataclass(frozen=True)
class Plan:
    """Which audio becomes which output through which front end, and what else the output holds."""

    sources: list[Source]
    keys: list[str]
    front_ends: Sequence[FrontEnd]  # of one class
    choices: list[int]  # for each source, its position in `front_ends`
    tables: dict[str, Table]
    chain: Chain
    plain_files: dict[str, str] = field(default_factory=dict)
    channel: int | None = None


def tables_that_outlive_audio(data: DataDir, whole_recordings: bool = False) -> dict[str, Table]:
    def outlives(name: str) -> bool:
        if name in (*FEATURE_FILES, "wav.scp", CONTEXT_TABLE):
            return False
        return whole_recordings or not (name == "segments" or name.startswith("reco2"))

    return {name: table for name, table in data.subset(data.utterances).items() if outlives(name)}


def enhance(
    data: DataDir, out: Path, front_end: FrontEnd, reading: Reading, jobs: Jobs, files: Sequence[Path] = ()
) -> None:
    """One output for each utterance or recording, under the same id. `files` are those that the front end reads."""
    sources = read_sources(data, reading.whole_recordings)
    tables = tables_that_outlive_audio(data, reading.whole_recordings)
    plain = {}
    if reading.whole_recordings:
        plain = {name: text for name, text in data.plain_files(data.utterances).items() if name in ("stm", "glm")}
        if by_channel := [key for key in tables.get("segments", ()) if parse_segment(data, key).channel is not None]:
            raise UserError(f"the segments of {some(by_channel)} name a channel. Leave out --whole-recordings.")
    plain[ORIGIN] = to_json(os.path.relpath(data.path.resolve(), out.resolve())).decode()
    chain = read_chain(data.path)
    entry = front_end.entry()
    if reading.channel is not None:
        entry = replace(entry, options=entry.options | {"channel": reading.channel})
    plan = Plan(
        sources,
        [source.utterance for source in sources],
        [front_end],
        [0] * len(sources),
        tables,
        replace(chain, audio=[*chain.audio, entry]),
        plain,
        reading.channel,
    )
    run_plan(front_end.name, [data.path, *files], out, plan, {**converted(front_end, dict), **vars(reading)}, jobs)


def run_plan(name: str, read: Sequence[Path], out: Path, plan: Plan, options: Mapping[str, Any], jobs: Jobs) -> None:
    """`read` has the input directories, and any files that the front ends read."""
    audio = AudioDigests(plan.sources)
    other_files = [path for path in read if not path.is_dir()]
    inputs = {"plan": _plan_digest(plan, read[0], out), "audio": audio.of_all(other_files)}
    with open_step(name, data_output(out, [*read, *audio.files]), options, inputs, jobs) as step:
        if step:
            _render(step, plan, jobs)


def _plan_digest(plan: Plan, source: Path, out: Path) -> Digest:
    def in_version_1() -> str:
        """A chain had other fields then, so the input's is taken as it was written."""
        stages = [{"name": one.name, "options": one, "files": {}} for one in plan.front_ends]
        chain: dict[str, Any] = {
            "audio": [],
            "features": [],
            "feature_stages": [],
            "scorer": None,
            "adaptation": [],
            "decoder": None,
        }
        chain |= from_json((source / CHAIN).read_bytes(), dict) if (source / CHAIN).exists() else {"version": 1}
        if len(plan.chain.audio) > len(chain["audio"]):
            chain["audio"] = [*chain["audio"], *stages]
        described: dict[str, Any] = {
            "sources": plan.sources,
            "keys": plan.keys,
            "stages": stages,
            "choices": plan.choices,
        }
        described |= {"tables": plan.tables, "chain": chain, "plain_files": plan.plain_files, "channel": plan.channel}
        return digest([described, out.resolve()])

    return Digest.of([plan, out.resolve()], in_version_1)


def _render(step: Step, plan: Plan, jobs: Jobs) -> None:
    from steps_py.steps.frontend.render import render

    kind = f"{type(plan.front_ends[0]).__module__}:{type(plan.front_ends[0]).__name__}"
    calls = []
    for part in even_parts(range(len(plan.sources)), jobs.nj):
        used = {choice: position for position, choice in enumerate(sorted({plan.choices[i] for i in part}))}
        sources, keys = [plan.sources[i] for i in part], [plan.keys[i] for i in part]
        choices = [used[plan.choices[i]] for i in part]
        variants = [converted(plan.front_ends[choice], dict) for choice in used]
        calls.append(call(render, sources, keys, kind, variants, choices, plan.channel))
    results = step.run("render", calls, len(plan.sources))
    for result in results:
        step.keep_all(result.folder)
    outputs = sorted((output for result in results for output in result.value), key=lambda output: output.key)
    if guessed := [output.key for output in outputs if output.is_channel_unclear]:
        warn(f"{UNCLEAR_CHANNEL_NOTE}: {some(guessed, 3)}")

    tables = plan.tables | {"wav.scp": {output.key: f"{step.out}/wav/{wav_name(output.key)}" for output in outputs}}
    durations = {output.key: format_seconds(output.seconds) for output in outputs}
    tables["reco2dur" if "segments" in tables else "utt2dur"] = durations
    if any(output.lead_in_seconds for output in outputs):
        tables["reco2dur"] = ends = {o.key: format_seconds(o.lead_in_seconds + o.seconds) for o in outputs}
        tables["segments"] = {o.key: f"{o.key} {format_seconds(o.lead_in_seconds)} {ends[o.key]}" for o in outputs}
    if with_context := [output for output in outputs if output.context_before is not None]:
        tables[CONTEXT_TABLE] = {
            o.key: f"{o.context_before} {step.out}/context/{wav_name(o.key)}" for o in with_context
        }
    stage_files(step, format_data_dir(tables) | plan.plain_files)
    plan.chain.write(step.staging)
    write_delimited(
        step.staging / DIAGNOSTICS, [{"id": output.key, **row} for output in outputs for row in output.rows]
    )
