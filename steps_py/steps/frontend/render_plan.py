"""The step that writes new audio for a data directory, whether enhanced or corrupted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from steps_py.console import warn
from steps_py.errors import some
from steps_py.files import converted, digest, from_json, write_delimited
from steps_py.jobs.digests import Digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import Step, open_step
from steps_py.jobs.task import Call, call
from steps_py.kaldi.audio_digests import AudioDigests
from steps_py.kaldi.chain import FILE as CHAIN
from steps_py.kaldi.chain import Chain
from steps_py.kaldi.datadir import format_data_dir
from steps_py.kaldi.sources import CONTEXT_TABLE, UNCLEAR_CHANNEL_NOTE, Source, wav_name
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.tables import Table, format_seconds
from steps_py.recognition.front_ends.front_end import FrontEnd
from steps_py.steps.data.output import data_output, stage_files

if TYPE_CHECKING:
    from steps_py.recognition.front_ends.rendering import Rendered

DIAGNOSTICS = "diagnostics.tsv"


@dataclass(frozen=True)
class RenderPlan:
    """Which audio becomes which output through which front end, and what else the output holds."""

    sources: list[Source]
    keys: list[str]  # for each source, the id of its output
    front_ends: Sequence[FrontEnd]  # of one class
    choices: list[int]  # for each source, its position in `front_ends`
    tables: dict[str, Table]
    chain: Chain
    plain_files: dict[str, str] = field(default_factory=dict)
    channel: int | None = None


def run_plan(
    name: str, read: Sequence[Path], out: Path, plan: RenderPlan, options: Mapping[str, Any], jobs: Jobs
) -> None:
    """`read` has the input directories, and any files that the front ends read."""
    audio = AudioDigests(plan.sources)
    other_files = [path for path in read if not path.is_dir()]
    inputs = {"plan": _plan_digest(plan, read[0], out), "audio": audio.of_all(other_files)}
    with open_step(name, data_output(out, [*read, *audio.files]), options, inputs, jobs) as step:
        if step:
            _render(step, plan, jobs)


def _plan_digest(plan: RenderPlan, source: Path, out: Path) -> Digest:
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
        if (source / CHAIN).exists():
            chain |= from_json((source / CHAIN).read_bytes(), dict)
        else:
            chain["version"] = 1
        if len(plan.chain.audio) > len(chain["audio"]):
            chain["audio"] = [*chain["audio"], *stages]
        described: dict[str, Any] = {
            "sources": plan.sources,
            "keys": plan.keys,
            "stages": stages,
            "choices": plan.choices,
            "tables": plan.tables,
            "chain": chain,
            "plain_files": plan.plain_files,
            "channel": plan.channel,
        }
        return digest([described, out.resolve()])

    return Digest.of([plan, out.resolve()], in_version_1)


def _render(step: Step, plan: RenderPlan, jobs: Jobs) -> None:
    calls = [_render_call(plan, positions) for positions in even_parts(range(len(plan.sources)), jobs.nj)]
    outputs = []
    for done in step.run("render", calls, len(plan.sources)):
        step.keep_all(done.folder)
        outputs.extend(done.value)
    outputs.sort(key=lambda output: output.key)
    if guessed := [output.key for output in outputs if output.is_channel_unclear]:
        warn(f"{UNCLEAR_CHANNEL_NOTE}: {some(guessed, 3)}")

    tables = plan.tables | _audio_tables(outputs, step.out, has_segments="segments" in plan.tables)
    stage_files(step, format_data_dir(tables) | plan.plain_files)
    plan.chain.write(step.staging)
    diagnostics = []
    for output in outputs:
        diagnostics += [{"id": output.key, **row} for row in output.rows]
    write_delimited(step.staging / DIAGNOSTICS, diagnostics)


def _render_call(plan: RenderPlan, positions: Sequence[int]) -> "Call[list[Rendered]]":
    """The task for the sources at these positions. It gets only the front ends that it uses, numbered anew."""
    from steps_py.steps.frontend.render import render

    used = sorted({plan.choices[position] for position in positions})
    new_numbers = {choice: number for number, choice in enumerate(used)}
    front_ends = [converted(plan.front_ends[choice], dict) for choice in used]
    sources = [plan.sources[position] for position in positions]
    keys = [plan.keys[position] for position in positions]
    choices = [new_numbers[plan.choices[position]] for position in positions]
    kind = type(plan.front_ends[0])
    return call(render, sources, keys, f"{kind.__module__}:{kind.__name__}", front_ends, choices, plan.channel)


def _audio_tables(outputs: "list[Rendered]", out: Path, has_segments: bool) -> dict[str, Table]:
    """The tables that describe the new audio files."""
    tables = {"wav.scp": {output.key: f"{out}/wav/{wav_name(output.key)}" for output in outputs}}
    durations = {output.key: format_seconds(output.seconds) for output in outputs}
    tables["reco2dur" if has_segments else "utt2dur"] = durations
    if any(output.lead_in_seconds for output in outputs):
        # The files begin with noise that is no part of the utterance, so segments must skip it.
        tables["reco2dur"] = {}
        tables["segments"] = {}
        for output in outputs:
            start = format_seconds(output.lead_in_seconds)
            end = format_seconds(output.lead_in_seconds + output.seconds)
            tables["reco2dur"][output.key] = end
            tables["segments"][output.key] = f"{output.key} {start} {end}"
    for output in outputs:
        if output.context_before is not None:
            contexts = tables.setdefault(CONTEXT_TABLE, {})
            contexts[output.key] = f"{output.context_before} {out}/context/{wav_name(output.key)}"
    return tables
