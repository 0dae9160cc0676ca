"""Where a step's options come from: the command line wins over --config, which wins over the defaults."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import click

from steps_py.cli.option_types import StepOption, Truth
from steps_py.errors import UserError, require
from steps_py.files import read_settings
from steps_py.options import Needs, Prerequisite, flag_of

COMMAND_LINE = "the command line"


@dataclass(frozen=True)
class GivenOption:
    option: click.Option
    value: str
    source: Path | str  # a file, or COMMAND_LINE

    @property
    def name(self) -> str:
        return str(self.option.name)

    @property
    def word(self) -> str:
        return f"{self.option.opts[0]}={self.value}"


def split_command_line(
    arguments: Sequence[str], options: Mapping[str, click.Option]
) -> tuple[list[GivenOption], list[str]]:
    """The options that are known by their flags, and all other words."""
    given = []
    others = []
    rest = list(arguments)
    while rest and rest[0] != "--":
        word = rest.pop(0)
        flag, equals, value = word.partition("=")
        option = options.get(flag.replace("_", "-"))
        if option is None:
            others.append(word)
            continue
        if not equals:
            value = _take_value(option, rest)
        given.append(GivenOption(option, value, COMMAND_LINE))
    return given, others + rest


def _take_value(option: click.Option, rest: list[str]) -> str:
    if isinstance(option.type, Truth):
        return rest.pop(0) if rest and _is_truth_value(rest[0]) else "true"
    if not rest:
        raise click.UsageError(f"{option.opts[0]} needs a value.")
    return rest.pop(0)


def _is_truth_value(word: str) -> bool:
    """A truth value may be left out, so the word after such an option may just as well be an argument."""
    if word.lower() in ("yes", "no", "on", "off"):
        return not Path(word).exists()
    return word.lower() in ("true", "false")


def doubtful_truth_values(arguments: Sequence[str], options: Mapping[str, click.Option]) -> str:
    """A hint for a failed command, if it had something like `--wpe flase`, where `flase` was taken for an argument."""
    for flag, word in pairwise(arguments):
        option = options.get(flag.replace("_", "-"))
        if option is None or not isinstance(option.type, Truth) or _is_truth_value(word):
            continue
        if (word.isalpha() or word in ("0", "1")) and not os.path.exists(word):  # noqa: PTH110 - never raises
            return f" If `{word}` was meant for {flag}, write true or false."
    return ""


def read_config(path: Path, options: Mapping[str, click.Option], step: str) -> list[GivenOption]:
    given = []
    for number, line in read_settings(require(path, "Check --config.")):
        name, equals, value = line.partition("=")
        # Upstream's decode.config has no dashes before its names.
        option = options.get(flag_of(name.strip().lower().removeprefix("--")))
        if option is None or option.name == "config" or not (equals or isinstance(option.type, Truth)):
            raise UserError(f"{path}, line {number}: `{line}` is no `--name=value` that {step} takes.")
        value = _unquoted(value.strip()) if equals else "true"
        try:
            option.type.convert(value, option, None)
        except click.BadParameter as error:
            raise UserError(f"{path}, line {number}: {option.opts[0]}: {error.message}") from None
        given.append(GivenOption(option, value, path))
    return given


def _unquoted(value: str) -> str:
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    return value[1:-1] if is_quoted else value


def in_force(given: Sequence[GivenOption]) -> list[GivenOption]:
    """Of each option, the values from the last source that gives any."""
    last_source = {one.name: one.source for one in given}
    return [one for one in given if one.source == last_source[one.name] or _adds_up(one.option)]


def _adds_up(option: click.Option) -> bool:
    return isinstance(option, StepOption) and option.declaration.adds_to_config


def refuse_idle_options(given: Sequence[GivenOption], needs: Needs, values: Mapping[str, Any]) -> None:
    """Refuse an option that would have no effect, now that all options have these values."""
    for one in in_force(given):
        if not values.get(one.name) and not one.option.default:
            continue  # it asks for nothing
        for need in needs.get(one.name, ()):
            if not need.is_met_by(values[need.name]) and not _is_switched_off(need, one.source, given):
                raise UserError(
                    f"{flag_of(one.name)} has no effect {_circumstance(need, values[need.name])}. "
                    f"Take it out of {one.source}, or {_cure(need)}."
                )


def _is_switched_off(need: Prerequisite, source: Path | str, given: Sequence[GivenOption]) -> bool:
    """Whether what the options of this source depend on was taken away on purpose.

    `--objective ce` does that to a file with `--objective=mmi` and `--mmi-from=0.6`, and `--noise ""` to `--snrs`.
    """
    choices = [one for one in given if one.name == need.name]
    if not choices:
        return False
    is_overruled = any(one.source == source for one in choices) and choices[-1].source != source
    return is_overruled or choices[-1].value == ""


def _circumstance(need: Prerequisite, value: object) -> str:
    if need.values:
        return f"with {flag_of(need.name)} {value}"
    return f"without {flag_of(need.name)}" if need.is_wanted else f"with {flag_of(need.name)}"


def _cure(need: Prerequisite) -> str:
    if need.values and need.is_wanted:
        return f"use {flag_of(need.name)} {' or '.join(need.values)}"
    return f"change {flag_of(need.name)}"
