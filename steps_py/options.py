"""A step's options are one frozen dataclass, from which the command line and the record are both made."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


def option(default: T, text: str, low: float | None = None, high: float | None = None, alias: str = "") -> T:
    """A field with its help text, its allowed range and, if it differs, the name that upstream's script uses."""
    made: Any = field(default=default, metadata={"help": text, "low": low, "high": high, "alias": alias})
    return made  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Device:
    device: str = option("auto", "cpu, cuda or cuda:N; auto takes a GPU if the job has one.")
