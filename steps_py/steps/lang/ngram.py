"""Tasks that estimate an n-gram with OpenGrm, and prune and compile ARPA files."""

import io
import itertools
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from steps_py.errors import UserError, some
from steps_py.files import format_lines, read_fields, write_atomically
from steps_py.kaldi.dictionary import RESERVED_WORDS
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.programs import GZIP, Command, Pipeline, flags, run, search_path


def estimate_arpa(
    folder: Path, lang_dir: Path, text: Path, order: int, smoothing: str, max_ngrams: int | None
) -> list[str]:
    lang = Lang(lang_dir)
    has_ids = text.name == "text" and text.with_name("utt2spk").exists()
    sentences = [[word for word in fields[has_ids:] if word not in RESERVED_WORDS] for fields in read_fields(text)]
    counts = Counter(word for sentence in sentences for word in sentence)
    spelling, oov = lang.respellings(counts), lang.value("oov.txt")
    unknown = [word for word, _ in counts.most_common() if spelling.get(word, word) not in lang.words]
    if 2 * sum(counts[word] for word in unknown) >= counts.total():
        raise UserError(f"{text} is empty, or most of it is not in {lang.path / 'words.txt'}: {some(unknown)}.")
    spelling |= dict.fromkeys(unknown, oov)
    write_atomically(folder / "text", format_lines([spelling.get(w, w) for w in s] for s in sentences if s))
    seen = ["<eps>", *sorted({spelling.get(word, word) for word in counts})]
    write_atomically(folder / "symbols", format_lines((word, number) for number, word in enumerate(seen)))
    run(
        ["farcompilestrings", "--fst_type=compact", "--symbols=symbols", "--keep_symbols", "text", "text.far"],
        cwd=folder,
    )
    prune: list[Command] = [["ngramshrink", "--method=relative_entropy", f"--target_number_of_ngrams={max_ngrams}"]]
    run(
        ["ngramcount", f"--order={order}", "text.far"],
        ["ngrammake", f"--method={smoothing}"],
        *(prune if max_ngrams else []),
        ["ngramprint", "--ARPA"],
        GZIP,
        stdout=folder / "lm.arpa.gz",
        cwd=folder,
    )
    return [f"{text}: {some(unknown)} not in the lexicon; counted as {oov}"] if unknown else []


def irstlm_pruner() -> Command:
    """IRSTLM's own installation has prune-lm, and Debian's has it behind one command."""
    commands = (["prune-lm"], ["irstlm", "prune-lm"])
    return next((command for command in commands if shutil.which(command[0], path=search_path())), [])


def prune_arpa(folder: Path, arpa: Path, threshold: float, with_irstlm: bool) -> str:
    """Write lm.arpa.gz, and say how it was pruned."""
    with arpa_lines(arpa) as lines, (folder / "whole").open("w", encoding="utf-8") as whole:
        whole.writelines(lines)
    if with_irstlm:
        run([*(irstlm_pruner() or ["prune-lm"]), f"--threshold={threshold:g}", "whole", "pruned"], cwd=folder)
    else:
        shrink = ["ngramshrink", "--method=relative_entropy", f"--theta={threshold:g}"]
        read = ["ngramread", "--ARPA", "--renormalize_arpa", "whole"]
        run(read, shrink, ["ngramprint", "--ARPA"], stdout=folder / "pruned", cwd=folder)
    run([*GZIP, "-c", folder / "pruned"], stdout=folder / "lm.arpa.gz")
    sizes = []
    for name in ("whole", "pruned"):
        with (folder / name).open(errors="replace") as file:
            sizes.append(sum(map(int, re.findall(r"^ngram +\d+ *= *(\d+)", file.read(1000), re.MULTILINE))))
        (folder / name).unlink()
    return f"pruned by {'IRSTLM' if with_irstlm else 'OpenGrm'} at {threshold:g}, from {sizes[0]} n-grams to {sizes[1]}"


@contextmanager
def arpa_lines(arpa: Path) -> Iterator[Iterator[str]]:
    """From the header on; read them all. gzip also reads the .z files of old corpora, and passes plain text through."""
    with Pipeline(["gzip", "-dcf", arpa.absolute()], stdout=subprocess.PIPE) as source:
        try:
            yield _from_header(io.TextIOWrapper(source.stdout, "utf-8-sig"), arpa)
        except UnicodeDecodeError:
            raise UserError(f"{arpa} is not UTF-8 text. Give an ARPA file, converted with iconv if need be.") from None


def arpa_vocabulary(arpa: Path) -> set[str]:
    with arpa_lines(arpa) as lines:
        words = _unigrams(_opening(lines))
        for _ in lines:  # a truncated file shows at its end
            pass
    return words - set(RESERVED_WORDS)


def _opening(lines: Iterator[str]) -> list[str]:
    """Up to the line after the unigrams."""
    opening = []
    for line in lines:
        opening.append(line)
        if line.lstrip().startswith(("\\2-grams", "\\end")):
            break
    return opening


def _unigrams(opening: list[str]) -> set[str]:
    return {fields[1] for line in opening if len(fields := line.split()) > 1 and fields[0] != "ngram"}


def compile_arpa(folder: Path, lang_dir: Path, arpa: Path) -> list[str]:
    lang, vocabulary = Lang(lang_dir), set[str]()
    convert = [
        "arpa2fst",
        *flags(disambig_symbol="#0", read_symbol_table=lang.path / "words.txt"),
        "-",
        folder / "G.fst",
    ]
    with arpa_lines(arpa) as lines, Pipeline(convert, feed=True) as sink:
        sink.stdin.writelines(line.encode() for line in _in_lexicon_case(lines, lang, vocabulary))
    known = vocabulary.intersection(lang.words).difference(RESERVED_WORDS)
    unknown = sorted(vocabulary.difference(lang.words))
    if not known.difference([lang.value("oov.txt")]):
        raise UserError(f"no word of {arpa} ({some(unknown)}) is in {lang.path / 'words.txt'}. Use a matching lexicon.")
    absent = sorted(set(lang.words).difference(vocabulary, RESERVED_WORDS, [lang.value("oov.txt")]))
    notes = {
        "in the language model but not in the lexicon": unknown,
        "in the lexicon but not in the language model": absent,
    }
    return [
        f"{len(words)} words are {where}, and cannot be recognised: {some(words)}"
        for where, words in notes.items()
        if words
    ]


def _from_header(lines: Iterable[str], arpa: Path) -> Iterator[str]:
    """Skip any preamble. That of the WSJ models has a sample header, so ours is the last before a real unigram."""
    header: list[str] = []
    remaining = iter(lines)
    for line in remaining:
        if line.strip() == "\\data\\":
            header = []
        header.append(line.strip() + "\n")
        if header[0] == "\\data\\\n" and "\\1-grams:\n" in header and re.match(r"\s*-?\d[\d.eE+-]*\s+\S", line):
            yield from header
            yield from remaining
            return
    raise UserError(f"{arpa} is not an ARPA language model: it has no \\data\\ section followed by unigrams.")


def _in_lexicon_case(lines: Iterator[str], lang: Lang, vocabulary: set[str]) -> Iterator[str]:
    """Spell words in the lexicon's letter case, and add the unigrams to `vocabulary`."""
    words = _unigrams(opening := _opening(lines))
    spelling = {word: spelled for word, spelled in lang.respellings(words).items() if spelled not in words}
    vocabulary.update(spelling.get(word, word) for word in words)
    for line in itertools.chain(opening, lines):
        yield " ".join(spelling.get(field, field) for field in line.split()) + "\n" if spelling else line
