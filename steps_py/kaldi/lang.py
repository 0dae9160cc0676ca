"""Reading a lang or graph directory."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, require, some
from steps_py.files import read_text
from steps_py.jobs.digests import content_digest
from steps_py.kaldi.dictionary import RESERVED_WORDS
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
        ours = _numbered_phones(self.path)
        theirs = _numbered_phones(model_dir)
        if differing := sorted({phone for phone, _ in ours ^ theirs}):
            raise UserError(
                f"{self.path} and {model_dir} number their phones differently ({some(differing)}). "
                "Use a lang directory with the phones that the model was trained on."
            )

    def spell(self, lines: Sequence[str], more_words: Collection[str] = ()) -> list[list[str]]:
        """The words of each line, in the lexicon's spelling where it or `more_words` has them."""
        lexicon = {*self.words, *more_words}
        sentences = [line.split() for line in lines]
        if lexicon.issuperset(chain.from_iterable(sentences)):
            return sentences
        from steps_py.text.normaliser import normalise

        return normalise(lines, lexicon)

    def encode(self, text: Mapping[str, str], source: Path) -> Table:
        """Transcripts as word numbers. Words outside the lexicon become its OOV word, and are reported."""
        sentences = dict(zip(text, self.spell(list(text.values())), strict=True))
        counts = Counter(word for word in chain.from_iterable(sentences.values()) if word not in RESERVED_WORDS)
        if unknown := counts.keys() - self.words.keys():
            utterances = [key for key, words in sentences.items() if not unknown.isdisjoint(words)]
            commonest = some(word for word, _ in counts.most_common() if word in unknown)
            problem = f"{source}: {commonest} (in {some(utterances, 3)}) not in {self.path / 'words.txt'}"
            cure = "Add pronunciations to the lexicon and run prepare-lang again."
            if 2 * sum(counts[word] for word in unknown) > counts.total():
                raise UserError(f"{problem}, which is most of the text. {cure}")
            warn(f"{problem}; taken as {self.value('oov.txt')}. {cure}")
        oov = self.value("oov.int")
        numbers = {word: str(self.words.get(word, oov)) for word in counts}
        encoded = {}
        for key, words in sentences.items():
            encoded[key] = " ".join(numbers[word] for word in words if word in numbers)
        return encoded


def _numbered_phones(folder: Path) -> set[tuple[str, int]]:
    """Without the disambiguation symbols, whose number follows the lexicon."""
    symbols = read_symbols(folder / "phones.txt")
    return {(phone, number) for phone, number in symbols.items() if not phone.startswith("#")}
