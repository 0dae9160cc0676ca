"""What scoring leaves for tables and reports."""

from dataclasses import dataclass
from pathlib import Path

from steps_py.console import warn
from steps_py.files import read_versioned
from steps_py.kaldi.chain import Setting

FOLDER = "scoring_kaldi"
FILE = f"{FOLDER}/result.json"
VERSION = 1
_USELESS_PERCENT = 70


@dataclass(frozen=True)
class Rate:
    errors: int
    words: int
    low: float  # of the 95% interval, in percent
    high: float

    @property
    def percent(self) -> float:
        return 100 * self.errors / max(self.words, 1)

    def __str__(self) -> str:
        return f"{self.percent:.1f} [{self.low:.1f}, {self.high:.1f}]"


@dataclass(frozen=True)
class Comparison:
    other: str
    difference: Rate  # our errors less the other's
    p_value: float


@dataclass(frozen=True)
class Result:
    system: str
    set: str
    setting: Setting
    tuned_on_itself: bool
    rate: Rate
    breakdowns: dict[str, dict[str, Rate]]  # by table, then by its value
    comparison: Comparison | None
    without_hypothesis: list[str]
    data: str | None = None  # the data directory, as seen from the decode
    version: int = VERSION
    character_rate: Rate | None = None  # on request; its `words` are characters


def read_result(path: Path) -> Result:
    return read_versioned(path, Result, VERSION)


def warn_if_useless(best: Result) -> None:
    """Being the best of several says nothing about being good."""
    if best.rate.percent >= _USELESS_PERCENT:
        warn(
            f"{best.system} has a WER of {best.rate.percent:.0f}% on {best.set}, which is too high to be of use. "
            "It needs more transcribed speech, or a lexicon and a language model that know more of the words."
        )


def setting_of(decode: Path) -> Setting:
    """The weights that scoring chose make a system's path scores into posteriors."""
    return read_result(decode / FILE).setting if (decode / FILE).exists() else Setting(10, 0.0)
