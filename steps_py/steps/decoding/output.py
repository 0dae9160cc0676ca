"""A decode directory as a step's output."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import some
from steps_py.files import write_atomically
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import Done, Step
from steps_py.steps.decoding.tasks import LATTICES

_STALE = ("lat.*.gz", "trans.[0-9]*", "num_jobs", "chain.json", "wer_[0-9]*", "scoring_kaldi/best_wer")


def decode_output(out: Path, sources: Iterable[Path]) -> StepOutput:
    return StepOutput(out, "num_jobs", _STALE, sources=list(sources))


def publish_lattices(step: Step, results: Sequence[Done[list[str]]], utterances: Sequence[str]) -> None:
    """From tasks that each wrote LATTICES, and returned the utterances in them."""
    warn_of_missing(step, results, utterances)
    keep_lattices(step, [done.folder / LATTICES for done in results])


def keep_lattices(step: Step, archives: Sequence[Path]) -> None:
    for job, archive in enumerate(archives, 1):
        step.keep(archive, f"lat.{job}.gz")
    write_atomically(step.staging / "num_jobs", f"{len(archives)}\n")


def warn_of_missing(step: Step, results: Sequence[Done[list[str]]], utterances: Sequence[str]) -> None:
    decoded = {key for done in results for key in done.value}
    if missing := [key for key in utterances if key not in decoded]:
        warn(f"no lattice for {some(missing)}, which will count as deletions. See {step.logs.path}, or widen --beam.")
