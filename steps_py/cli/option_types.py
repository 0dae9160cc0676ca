"""From the field of a dataclass to an option of click."""

import math
import types
import typing
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import click

from steps_py.options import Declaration, flag_of

PATH = click.Path(path_type=Path)
_TRUE_WORDS = ("true", "t", "yes", "y", "on", "1")
_FALSE_WORDS = ("false", "f", "no", "n", "off", "0")


class Number(click.ParamType):  # type: ignore[type-arg]
    def __init__(self, kind: type, low: float | None, high: float | None) -> None:
        self.name = "integer" if kind is int else "number"
        self.kind = kind
        self.low = low
        self.high = high

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            number = float(value)  # an integer too may be written 1e6
        except ValueError:
            number = math.nan
        if not math.isfinite(number) or self.kind(number) != number:
            self.fail(f"{value!r} is not a valid {self.name}.", param, ctx)
        if self.low is not None and number < self.low:
            self.fail(f"{value} must be at least {self.low:g}.", param, ctx)
        if self.high is not None and number > self.high:
            self.fail(f"{value} must be at most {self.high:g}.", param, ctx)
        return self.kind(number)


class Numbers(Number):
    """Several in one word, with commas or spaces between them."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        words = value.replace(",", " ").split() if isinstance(value, str) else value
        return tuple(Number.convert(self, word, param, ctx) for word in words)


class Truth(click.ParamType):  # type: ignore[type-arg]
    """Unlike click's own, it does not take an empty value, such as a shell variable that was never set, for false."""

    name = "boolean"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> bool:
        word = str(value).lower()
        if word not in _TRUE_WORDS + _FALSE_WORDS:
            self.fail(f"{value!r} is neither true nor false.", param, ctx)
        return word in _TRUE_WORDS


class StepOption(click.Option):
    def __init__(self, name: str, hint: Any, default: Any, declaration: Declaration) -> None:
        self.declaration = declaration
        if typing.get_origin(hint) in (types.UnionType, typing.Union):
            hint = typing.get_args(hint)[0]  # the other is None
        settings: dict[str, Any] = {"default": default, "show_default": default not in (None, (), "")}
        origin = typing.get_origin(hint)
        arguments = typing.get_args(hint)
        if origin is Literal:
            settings["type"] = click.Choice(arguments, case_sensitive=False)
        elif origin is tuple:
            settings["type"] = _single_type(arguments[0], declaration)
            settings["multiple"] = True
        elif origin is Sequence:
            settings["type"] = Numbers(arguments[0], declaration.low, declaration.high)
            settings["metavar"] = "N,N,..."
            settings["default"] = ",".join(str(number) for number in default)
        else:
            settings["type"] = _single_type(hint, declaration)
        if hint is bool:
            settings["metavar"] = "[true|false]"
            settings["is_flag"] = False
        flags = [flag_of(name), flag_of(declaration.alias)] if declaration.alias else [flag_of(name)]
        super().__init__([*flags, name], help=declaration.text, **settings)


def _single_type(hint: Any, declaration: Declaration) -> Any:
    if hint is bool:
        return Truth()
    if hint is str:
        return click.STRING
    if hint is Path:
        return PATH
    return Number(hint, declaration.low, declaration.high)
