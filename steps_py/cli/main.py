"""The `steps-py` command."""

import atexit
import gc
import importlib
import os
import sys
from collections.abc import Callable

import click

from steps_py import __version__
from steps_py.console import say
from steps_py.errors import UserError
from steps_py.jobs.array import thread_limits
from steps_py.jobs.interrupts import Interrupted, unwind_on_signals

# Commands by the module that defines them, so that running one imports no others.
FAMILIES = {
    "setup": ("install-kaldi", "doctor", "recipe", "run"),
    "data": ("make-data", "validate-data", "fix-data", "subset-data", "combine-data", "make-feats"),
    "frontend": ("add-noise", "simulate-array", "denoise", "beamform"),
    "exemplars": ("make-exemplars", "enhance-exemplar"),
    "compensation": ("train-prior", "compensate"),
    "lang": ("prepare-lang", "format-lm", "make-graph"),
    "training": ("train-mono", "train-deltas", "train-lda-mllt", "train-sat", "align"),
    "nnet": ("train-nnet", "forward"),
    "decoding": ("decode", "rescore", "score", "report"),
    "system": ("pack", "transcribe"),
    "combination": ("paste-feats", "make-tandem", "combine"),
    "adaptation": ("retrain", "adapt", "sweep-mllr"),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in FAMILIES.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for family, names in FAMILIES.items():
            if cmd_name in names:
                members = vars(importlib.import_module(f"steps_py.cli.{family}")).values()
                return next(
                    member for member in members if isinstance(member, click.Command) and member.name == cmd_name
                )
        return None


@click.group(cls=_LazyGroup, context_settings={"max_content_width": 110, "help_option_names": ["--help"]})
@click.version_option(__version__)
def cli() -> None:
    """Steps for Kaldi recipes that recognise speech in noise.

    Options come first, then input directories, then the output directory.
    """


def run_with_plain_errors(program: Callable[[], object]) -> None:
    """Also for the scripts in local/."""
    unwind_on_signals()
    try:
        program()
    except (UserError, OSError) as error:
        say(f"error: {error}")
        sys.exit(1)
    except Interrupted as interruption:
        say("interrupted; the same command carries on")
        sys.exit(128 + interruption.number)


def main() -> None:
    gc.set_threshold(1_000_000)  # large tables make many objects and no cycles
    atexit.register(gc.freeze)  # a last search for garbage would be a seventh of a short command
    os.environ |= thread_limits(1)  # tasks get limits of their own
    run_with_plain_errors(lambda: cli(prog_name="steps-py"))
