"""What transcribing gives: the words of all that could be used, and the reasons for the rest."""

from dataclasses import dataclass, field

from steps_py.errors import UserError, some
from steps_py.recognition.timed_word import Word


class IncompleteError(UserError):
    """Some of the audio could not be used. `words` has the timed words of the rest."""

    def __init__(self, problems: list[str], words: dict[str, list[Word]]) -> None:
        # With its own arguments as `args`, the error can be pickled, and so sent back from a worker process.
        super().__init__(problems, words)
        self.problems = problems
        self.words = words

    def __str__(self) -> str:
        return "\n  ".join([f"{len(self.words)} transcribed, {len(self.problems)} left out:", *self.problems])


def refuse_repeated_ids(repeated: list[str]) -> None:
    if repeated:
        raise UserError(f"several inputs have the id {some(repeated)}. Transcribe them one by one.")


@dataclass
class Transcripts:
    words: dict[str, list[Word]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, other: "Transcripts") -> None:
        refuse_repeated_ids(sorted(self.words.keys() & other.words.keys()))
        self.words |= other.words
        self.problems += other.problems
        self.warnings += other.warnings

    def require_complete(self) -> None:
        if self.problems:
            raise IncompleteError(self.problems, self.sorted_words())

    def sorted_words(self) -> dict[str, list[Word]]:
        return dict(sorted(self.words.items()))
