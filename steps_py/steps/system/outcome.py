"""What transcribing gives: the words of all that could be used, and the reasons for the rest."""

from dataclasses import dataclass, field

from steps_py.errors import UserError, some
from steps_py.recognition.timed_word import Word


class IncompleteError(UserError):
    """Some of the audio could not be used. `words` has the timed words of the rest."""

    def __init__(self, problems: list[str], words: dict[str, list[Word]]) -> None:
        super().__init__("\n  ".join([f"{len(words)} transcribed, {len(problems)} left out:", *problems]))
        self.words = words


@dataclass
class Transcripts:
    words: dict[str, list[Word]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, other: "Transcripts") -> None:
        if repeated := sorted(self.words.keys() & other.words.keys()):
            raise UserError(f"several inputs have the id {some(repeated)}. Transcribe them one by one.")
        self.words |= other.words
        self.problems += other.problems
        self.warnings += other.warnings

    def complete_words(self) -> dict[str, list[Word]]:
        words = dict(sorted(self.words.items()))
        if self.problems:
            raise IncompleteError(self.problems, words)
        return words
