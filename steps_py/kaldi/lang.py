"""Reading a lang or graph directory."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, require, some
from steps_py.files import read_text
from steps_py.jobs.record import content_digest
from steps_py.kaldi.tables import Table, read_symbols

FILES = ("phones.txt", "words.txt", "topo", "oov.txt", "oov.int", "L.fst", "L_disambig.fst")


class Lang:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        require(path / "words.txt", f"Is {path} a finished lang or graph directory?")

    def file(self, name: str) -> Path:
        return require(self.path / name, "`steps-py prepare-lang` writes it.")

    def value(self, name: str) -> str:
        return read_text(self.file(name)).strip()

    @cached_property
    def words(self) -> dict[str, int]:
        return read_symbols(self.path / "words.txt")

    @property
    def file_names(self) -> list[str]:
        """Everything but the grammar."""
        return [*FILES, *sorted(f"phones/{path.name}" for path in self.path.glob("phones/*"))]

    def digest(self) -> str:
        return content_digest(self.path / name for name in self.file_names)

    def check_phones_of(self, model_dir: Path) -> None:
        if not (model_dir / "phones.txt").exists() or not (self.path / "phones.txt").exists():
            return
        ours, theirs = (
            {item for item in read_symbols(folder / "phones.txt").items() if not item[0].startswith("#")}
            for folder in (self.path, model_dir)
        )
        if differing := sorted({phone for phone, _ in ours ^ theirs}):
            raise UserError(
                f"{self.path} and {model_dir} number their phones differently ({some(differing)}). "
                "Use a lang directory with the phones that the model was trained on."
            )

    def respellings(self, words: Iterable[str]) -> dict[str, str]:
        """For those of the words that the lexicon has only in another letter case, that spelling."""
        unknown = set(words).difference(self.words)
        folded = Counter(word.casefold() for word in self.words) if unknown else Counter()
        spelling = {word.casefold(): word for word in self.words if folded[word.casefold()] == 1}
        return {word: spelling[word.casefold()] for word in unknown if word.casefold() in spelling}

    def encode(self, text: Mapping[str, str], source: Path) -> Table:
        """Transcripts as word numbers. Words outside the lexicon become its OOV word, and are reported."""
        counts = Counter(word for line in text.values() for word in line.split())
        spelling, oov = self.respellings(counts), self.value("oov.int")
        numbers = {word: str(self.words.get(spelling.get(word, word), oov)) for word in counts}
        numbers |= dict.fromkeys(("<s>", "</s>", "<eps>", "#0"), "")
        if unknown := {word for word in counts if spelling.get(word, word) not in self.words}:
            utterances = [key for key, line in text.items() if not unknown.isdisjoint(line.split())]
            words = some(word for word, _ in counts.most_common() if word in unknown)
            problem = f"{source}: {words} (in {some(utterances, 3)}) not in {self.path / 'words.txt'}"
            cure = "Add pronunciations to the lexicon and run prepare-lang again."
            if 2 * sum(counts[word] for word in unknown) > counts.total():
                raise UserError(f"{problem}, which is most of the text. {cure}")
            warn(f"{problem}; taken as {self.value('oov.txt')}. {cure}")
        return {key: " ".join(numbers[word] for word in line.split()) for key, line in text.items()}
