"""Commands that follow Kaldi's habits, with options made from a step's dataclasses."""

import shlex
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from steps_py.cli import settings
from steps_py.cli.option_types import PATH, Number, StepOption
from steps_py.errors import UserError
from steps_py.jobs.launcher import MOST_JOBS, Jobs
from steps_py.jobs.local import usable_cores
from steps_py.options import Needs

T = TypeVar("T")
Function = Callable[..., None]


class StepCommand(click.Command):
    """Takes `--name true`, a bare `--name`, underscores for hyphens, and a `--config` file before the rest."""

    # Gets the command line's options, each as `--name=value`.
    default_config: Callable[[list[str]], Path | None] = staticmethod(lambda words: None)
    needs: Needs

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = self._options_by_flag()
        ctx.meta["hint"] = settings.doubtful_truth_values(args, options)
        typed, others = settings.split_command_line(args, options)
        configs = [Path(one.value) for one in typed if one.name == "config"]
        wants_help = not args or "--help" in others
        if not configs and not wants_help and (default := self.default_config([one.word for one in typed])):
            configs.append(default)
        given = []
        for path in configs:
            given += settings.read_config(path, options, str(self.name))
        given += typed
        rest = super().parse_args(ctx, [one.word for one in settings.in_force(given)] + others)
        settings.refuse_idle_options(given, self.needs, ctx.params)
        return rest

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except UserError as error:
            error.args = (f"{error}{ctx.meta['hint']}",)
            raise
        except click.UsageError as error:
            raise click.UsageError(error.message + ctx.meta["hint"], ctx) from None

    def _options_by_flag(self) -> dict[str, click.Option]:
        options: dict[str, click.Option] = {}
        for param in self.params:
            if isinstance(param, click.Option):
                options.update(dict.fromkeys(param.opts, param))
        return options


def step_command(
    name: str, usage: str, config_aliases: Sequence[str] = (), needs: Needs | None = None
) -> Callable[[Function], StepCommand]:
    """Make a command of a function, by its annotations.

    A dataclass parameter becomes options. The others take the arguments that `usage` names, where brackets
    mark the optional ones, which are None when left out, and dots repeat one. `needs` is for options that several
    steps share, and that only in this one depend on another.
    """

    def decorate(function: Function) -> StepCommand:
        hints = typing.get_type_hints(function)
        del hints["return"]
        takes_jobs = hints.pop("jobs", None) is Jobs
        groups: dict[str, Any] = {parameter: hint for parameter, hint in hints.items() if is_dataclass(hint)}
        argument_hints = [hint for parameter, hint in hints.items() if parameter not in groups]

        def callback(words: tuple[str, ...], **values: Any) -> None:
            matched = _match_usage(usage, words)
            arguments = [_convert(word, hint) for word, hint in zip(matched, argument_hints, strict=True)]
            keywords = {parameter: _fill(group, values) for parameter, group in groups.items()}
            if takes_jobs:
                keywords["jobs"] = Jobs(values["nj"] or usable_cores(), values["cmd"])
            function(*arguments, **keywords)

        options = []
        for group in groups.values():
            options += _options_of(group)
        params = [click.Argument(["words"], nargs=-1, metavar=usage), *options]
        if takes_jobs:
            params += _job_options()
        config_help = "A file with more of these options, one --name=value on each line."
        params.append(
            click.Option(["--config", *config_aliases, "config"], type=PATH, expose_value=False, help=config_help)
        )
        command = StepCommand(name, params=params, callback=callback, help=function.__doc__, no_args_is_help=True)
        command.needs = {str(option.name): list(option.declaration.needs) for option in options}
        for option_name, prerequisites in (needs or {}).items():
            command.needs[option_name] += prerequisites
        return command

    return decorate


def with_defaults(options: T, defaults: Mapping[str, Any]) -> T:
    """For defaults that depend on the step's inputs. What the user gave, on the command line or in --config, stays."""
    context = click.get_current_context()
    left_out = [name for name in defaults if context.get_parameter_source(name) is ParameterSource.DEFAULT]
    return replace(options, **{name: defaults[name] for name in left_out})  # type: ignore[type-var]


def _options_of(group: Any) -> list[StepOption]:
    hints = typing.get_type_hints(group)
    return [
        StepOption(field.name, hints[field.name], field.default, field.metadata["declaration"])
        for field in fields(group)
    ]


def _fill(group: Any, values: Mapping[str, Any]) -> Any:
    return group(**{field.name: values[field.name] for field in fields(group)})


def _job_options() -> list[click.Option]:
    launchers = "local, sge or slurm, with options such as --mem 4G; or your own run.pl, queue.pl or slurm.pl."
    return [
        click.Option(["--nj"], type=Number(int, 1, MOST_JOBS), help="Parallel jobs. The default is one for each core."),
        click.Option(["--cmd"], default="local", show_default=True, help=launchers),
    ]


def _match_usage(usage: str, words: Sequence[str]) -> list[str | list[str] | None]:
    """For each name in `usage`: its word, its words if it has dots, or None if it was left out."""
    mismatch = click.UsageError(f"expected {usage}, but got {len(words)} arguments: {shlex.join(words)}.")
    names = usage.split()
    required = [name for name in names if not name.startswith("[")]
    spare = len(words) - len(required)
    if spare < 0 or "" in words:
        raise mismatch
    rest = list(words)
    matched: list[str | list[str] | None] = []
    for name in names:
        if name.endswith("..."):
            matched.append([rest.pop(0) for _ in range(spare + 1)])
            spare = 0
        elif name in required:
            matched.append(rest.pop(0))
        elif spare:
            matched.append(rest.pop(0))
            spare -= 1
        else:
            matched.append(None)
    if rest:
        raise mismatch
    return matched


def _convert(word: str | list[str] | None, hint: Any) -> Any:
    if word is None:
        return None
    kind = typing.get_args(hint)[0] if typing.get_args(hint) else hint  # of `list[Path]` or `Path | None`
    if isinstance(word, list):
        return [kind(one) for one in word]
    if kind is int:
        return Number(int, 1, None).convert(word, None, None)
    return kind(word)
