"""A step's options are one frozen dataclass, from which the command line and the record are both made."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

T = TypeVar("T")

# A job's place among those that run beside it, from 0. `Device` spreads jobs over the GPUs by it.
JOB_POSITION_VARIABLE = "STEPS_PY_JOB_POSITION"


def flag_of(name: str) -> str:
    """How a field's name is written on the command line."""
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Prerequisite:
    """What another option must be for this one to have an effect. `when` and `unless` make one."""

    name: str
    values: tuple[str, ...]  # none stands for anything but false, zero or empty
    is_wanted: bool

    def is_met_by(self, value: object) -> bool:
        matches = value in self.values if self.values else bool(value)
        return matches == self.is_wanted


Needs = dict[str, list[Prerequisite]]  # by option


def when(name: str, *values: str) -> Prerequisite:
    return Prerequisite(name, values, is_wanted=True)


def unless(name: str, *values: str) -> Prerequisite:
    return Prerequisite(name, values, is_wanted=False)


@dataclass(frozen=True)
class Declaration:
    """All that `option` was told, but for the default."""

    text: str
    low: float | None
    high: float | None
    alias: str
    needs: Sequence[Prerequisite]
    adds_to_config: bool


def option(
    default: T,
    text: str,
    low: float | None = None,
    high: float | None = None,
    alias: str = "",
    needs: Sequence[Prerequisite] = (),
    adds_to_config: bool = False,
) -> T:
    """A field with its help text, its allowed range and, if it differs, the name that upstream's script uses.

    Giving the option is refused unless all that it `needs` holds. A repeatable option on the command line replaces
    the values in --config, or with `adds_to_config` comes after them.
    """
    declaration = Declaration(text, low, high, alias, needs, adds_to_config)
    made: Any = field(default=default, metadata={"declaration": declaration})
    return made  # type: ignore[no-any-return]


def all_need(options: Any, prerequisite: Prerequisite) -> Needs:
    """For `step_command`: no option of this dataclass has an effect without the prerequisite."""
    return {member.name: [prerequisite] for member in fields(options)}


@dataclass(frozen=True)
class Device:
    device: str = option("auto", "cpu, cuda or cuda:N; auto takes a GPU if the job has one.")
