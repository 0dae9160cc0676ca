"""A recognised word."""

from typing import NamedTuple


class Word(NamedTuple):
    text: str
    start: float  # seconds into the utterance
    duration: float
