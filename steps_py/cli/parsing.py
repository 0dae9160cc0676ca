"""Commands that follow Kaldi's habits, with options made from a step's dataclasses."""

import functools
import math
import shlex
import types
import typing
from collections.abc import Callable, Sequence
from dataclasses import Field, fields, is_dataclass
from pathlib import Path
from typing import Any, Literal

import click

from steps_py.errors import UserError, require
from steps_py.files import read_text
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.local import usable_cores

PATH = click.Path(path_type=Path)
Function = Callable[..., None]


class Number(click.ParamType):  # type: ignore[type-arg]
    def __init__(self, kind: type, low: float | None, high: float | None) -> None:
        self.name = "integer" if kind is int else "number"
        self.kind, self.low, self.high = kind, low, high

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            number = float(value)
            if not math.isfinite(number) or self.kind(number) != number:
                raise ValueError
        except ValueError:
            self.fail(f"{value!r} is not a valid {self.name}.", param, ctx)
        if (self.low is not None and number < self.low) or (self.high is not None and number > self.high):
            limits = [
                f"{word} {limit:g}"
                for word, limit in (("at least", self.low), ("at most", self.high))
                if limit is not None
            ]
            self.fail(f"{value} must be {' and '.join(limits)}.", param, ctx)
        return self.kind(number)


class Numbers(Number):
    """Several in one word, with commas or spaces between them."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        words = value.replace(",", " ").split() if isinstance(value, str) else value
        return tuple(Number.convert(self, word, param, ctx) for word in words)


class StepCommand(click.Command):
    """Takes `--name true`, a bare `--name`, underscores for hyphens, and a `--config` file before the rest."""

    default_config: Callable[[list[str]], Path | None] = staticmethod(lambda words: None)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = self._joined(args)
        configs = [Path(word.partition("=")[2]) for word in words if word.partition("=")[0] in self._config_names]
        if not configs and "--help" not in words:
            configs = [*filter(None, [self.default_config(words)])]
        settings = [setting for path in configs for setting in self._read_config(path)]
        return super().parse_args(ctx, [*settings, *words])

    @functools.cached_property
    def _options(self) -> dict[str, click.Option]:
        return {name: param for param in self.params if isinstance(param, click.Option) for name in param.opts}

    @property
    def _config_names(self) -> list[str]:
        return self._options["--config"].opts

    def _joined(self, args: Sequence[str]) -> list[str]:
        """Every known option as one word, `--name=value`."""
        rest, words = list(args), []
        while rest and rest[0] != "--":
            word = rest.pop(0)
            name, equals, value = word.partition("=")
            if name := name.replace("_", "-") if name.replace("_", "-") in self._options else "":
                is_boolean = self._options[name].type is click.BOOL
                if not equals and rest and (not is_boolean or rest[0].lower() in ("true", "false")):
                    equals, value = "=", rest.pop(0)
                word = f"{name}={value}" if equals else f"{name}=true" if is_boolean else name
            words.append(word)
        return words + rest

    def _read_config(self, path: Path) -> list[str]:
        settings = []
        for number, raw in enumerate(read_text(require(path, "Check --config.")).split("\n"), 1):
            if line := raw.partition("#")[0].strip():
                name, equals, value = (part.strip() for part in line.partition("="))
                name = "--" + name.lower().removeprefix("--").replace(
                    "_", "-"
                )  # upstream's decode.config has no dashes
                if name not in self._options or name in self._config_names:
                    raise UserError(f"{path}, line {number}: `{line}` is no `--name=value` that {self.name} takes.")
                unquoted = value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"" else value
                settings.append(f"{name}={unquoted if equals else 'true'}")
        return settings


def _option(field: Field[Any], hint: Any) -> click.Option:
    if isinstance(hint, types.UnionType) or typing.get_origin(hint) is typing.Union:
        hint = typing.get_args(hint)[0]
    origin, arguments, default = typing.get_origin(hint), typing.get_args(hint), field.default
    limits = field.metadata["low"], field.metadata["high"]
    simple: dict[Any, Any] = {bool: click.BOOL, str: click.STRING, Path: PATH}
    settings: dict[str, Any] = {"show_default": default not in (None, (), "")}
    if origin is Literal:
        settings["type"] = click.Choice(arguments, case_sensitive=False)
    elif origin is tuple:
        settings |= {"type": simple[arguments[0]], "multiple": True}
    elif origin is Sequence:
        settings |= {"type": Numbers(arguments[0], *limits), "metavar": "N,N,..."}
        default = ",".join(map(str, typing.cast(Sequence[float], default)))
    else:
        settings["type"] = simple.get(hint) or Number(hint, *limits)
    if hint is bool:
        settings |= {"metavar": "[true|false]", "is_flag": False}
    names = [f"--{name.replace('_', '-')}" for name in (field.name, field.metadata["alias"]) if name]
    return click.Option([*names, field.name], default=default, help=field.metadata["help"], **settings)


def step_command(name: str, usage: str, config_aliases: Sequence[str] = ()) -> Callable[[Function], StepCommand]:
    """Make a command of a function, by its annotations.

    A dataclass parameter becomes options. The others take the arguments that `usage` names, where brackets
    mark the optional ones, which are None when left out, and dots repeat one.
    """

    def decorate(function: Function) -> StepCommand:
        hints = typing.get_type_hints(function)
        groups: dict[str, Any] = {
            param: kind for param, kind in hints.items() if is_dataclass(kind) and kind is not Jobs
        }
        params: list[click.Parameter] = [click.Argument(["words"], nargs=-1, metavar=usage)]
        for kind in groups.values():
            kind_hints = typing.get_type_hints(kind)
            params += [_option(field, kind_hints[field.name]) for field in fields(kind)]
        if "jobs" in hints:
            params += _job_options()
        config_help = "A file with more of these options, one --name=value on each line."
        params.append(click.Option(["--config", *config_aliases], type=PATH, expose_value=False, help=config_help))

        def callback(words: tuple[str, ...], **values: Any) -> None:
            given = {param: kind(**{f.name: values[f.name] for f in fields(kind)}) for param, kind in groups.items()}
            if "jobs" in hints:
                given["jobs"] = Jobs(values["nj"] or usable_cores(), values["cmd"])
            positional = [hint for param, hint in hints.items() if param not in (*given, "return")]
            function(*map(_convert, _match_usage(usage, words), positional), **given)

        return StepCommand(name, params=params, callback=callback, help=function.__doc__, no_args_is_help=True)

    return decorate


def _job_options() -> list[click.Option]:
    launchers = "local, sge or slurm, with options such as --mem 4G; or your own run.pl, queue.pl or slurm.pl."
    return [
        click.Option(["--nj"], type=Number(int, 1, 100_000), help="Parallel jobs. The default is one for each core."),
        click.Option(["--cmd"], default="local", show_default=True, help=launchers),
    ]


def _match_usage(usage: str, words: Sequence[str]) -> list[str | list[str] | None]:
    names, rest = usage.split(), list(words)
    spare = len(rest) - sum(not name.startswith("[") for name in names)
    matched: list[str | list[str] | None] = []
    for name in names if spare >= 0 else ():
        if name.endswith("..."):
            matched.append([rest.pop(0) for _ in range(spare + 1)])
            spare = 0
        elif name.startswith("["):
            matched.append(rest.pop(0) if spare else None)
            spare = max(0, spare - 1)
        else:
            matched.append(rest.pop(0))
    if spare or "" in words:
        raise click.UsageError(f"expected {usage}, but got {len(words)} arguments: {shlex.join(words)}")
    return matched


def _convert(word: str | list[str] | None, hint: Any) -> Any:
    kind = next(iter(typing.get_args(hint)), hint)
    if isinstance(word, list):
        return [*map(kind, word)]
    return Number(int, 1, None).convert(word, None, None) if word and kind is int else word and kind(word)
