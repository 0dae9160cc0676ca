"""The task that estimates an n-gram from text, with OpenGrm."""

from collections import Counter
from itertools import chain
from pathlib import Path

from steps_py.errors import UserError, some
from steps_py.files import format_lines, write_atomically
from steps_py.kaldi.dictionary import RESERVED_WORDS
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.programs import GZIP, Command, run
from steps_py.kaldi.tables import read_table
from steps_py.text.streams import text_lines


def estimate_arpa(
    folder: Path, lang_dir: Path, text: Path, order: int, smoothing: str, max_ngrams: int | None
) -> list[str]:
    """Write lm.arpa.gz, and return warnings."""
    lang = Lang(lang_dir)
    oov = lang.value("oov.txt")
    is_table = text.name == "text" and text.with_name("utt2spk").exists()
    sentences = lang.spell(list(read_table(text).values() if is_table else text_lines(text)))
    counts = Counter(word for word in chain.from_iterable(sentences) if word not in RESERVED_WORDS)
    unknown = [word for word, _ in counts.most_common() if word not in lang.words]
    if 2 * sum(counts[word] for word in unknown) >= counts.total():
        raise UserError(f"{text} is empty, or most of it is not in {lang.path / 'words.txt'}: {some(unknown)}.")

    counted_as = {word: word if word in lang.words else oov for word in counts}
    with (folder / "text").open("w", encoding="utf-8") as file:
        for sentence in sentences:
            if words := [counted_as[word] for word in sentence if word in counted_as]:
                file.write(" ".join(words) + "\n")
    symbols = ["<eps>", *sorted(set(counted_as.values()))]
    write_atomically(folder / "symbols", format_lines((word, number) for number, word in enumerate(symbols)))
    run(
        ["farcompilestrings", "--fst_type=compact", "--symbols=symbols", "--keep_symbols", "text", "text.far"],
        cwd=folder,
    )
    commands: list[Command] = [["ngramcount", f"--order={order}", "text.far"], ["ngrammake", f"--method={smoothing}"]]
    if max_ngrams:
        commands.append(["ngramshrink", "--method=relative_entropy", f"--target_number_of_ngrams={max_ngrams}"])
    run(*commands, ["ngramprint", "--ARPA"], GZIP, stdout=folder / "lm.arpa.gz", cwd=folder)
    return [f"{text}: {some(unknown)} not in the lexicon; counted as {oov}"] if unknown else []
