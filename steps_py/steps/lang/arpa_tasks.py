"""Tasks that prune and compile ARPA files."""

import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from steps_py.errors import UserError, some
from steps_py.kaldi.arpa import ArpaFile
from steps_py.kaldi.dictionary import RESERVED_WORDS
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.programs import GZIP, Command, Pipeline, flags, run, search_path
from steps_py.kaldi.regular_arpa import RegularArpa
from steps_py.kaldi.rescoring import CONST_ARPA
from steps_py.text.letter_case import Spellings


def irstlm_pruner() -> Command:
    """IRSTLM's own installation has prune-lm, and Debian's has it behind one command."""
    for command in (["prune-lm"], ["irstlm", "prune-lm"]):
        if shutil.which(command[0], path=search_path()):
            return command
    return []


def prune_arpa(folder: Path, arpa: Path, threshold: float, with_irstlm: bool) -> str:
    """Write lm.arpa.gz, and say how it was pruned."""
    source = ArpaFile(arpa)
    vocabulary = source.vocabulary()
    words = {word for word in vocabulary if word.lower() not in RESERVED_WORDS}
    model = RegularArpa(source, _as_bytes(_spelling(vocabulary, {*words, "<s>", "</s>"})), folder)
    model.prepare_for_pruning()
    if not with_irstlm:
        model.prepare_for_opengrm()
    whole = folder / "whole"
    pruned = folder / "pruned"
    with whole.open("wb") as file:
        model.write(file)
    if with_irstlm:
        run([*(irstlm_pruner() or ["prune-lm"]), f"--threshold={threshold:g}", whole.name, pruned.name], cwd=folder)
    else:
        read = ["ngramread", "--ARPA", "--renormalize_arpa", "--epsilon_symbol=<eps>", whole]
        shrink = ["ngramshrink", "--method=relative_entropy", f"--theta={threshold:g}"]
        run(read, shrink, ["ngramprint", "--ARPA"], stdout=pruned)
    run([*GZIP, "-c", pruned], stdout=folder / "lm.arpa.gz")
    before = sum(source.counts.values())
    after = sum(ArpaFile(pruned).declared_counts.values())
    whole.unlink()
    pruned.unlink()
    return f"pruned by {'IRSTLM' if with_irstlm else 'OpenGrm'} at {threshold:g}, from {before} n-grams to {after}"


def compile_arpa(folder: Path, lang_dir: Path, arpa: Path, const_arpa: bool = False) -> list[str]:
    """Write G.fst or G.carpa, and return warnings."""
    lang = Lang(lang_dir)
    source = ArpaFile(arpa)
    vocabulary = source.vocabulary()
    spelling = _spelling(vocabulary, lang.words.keys() - {"<eps>", "#0"})
    unknown = sorted(word for word in vocabulary if word not in spelling)
    unspoken = {*RESERVED_WORDS, lang.value("oov.txt")}
    if unspoken.issuperset(spelling.values()):
        raise UserError(f"no word of {arpa} ({some(unknown)}) is in {lang.path / 'words.txt'}. Use a matching lexicon.")

    if const_arpa:
        start = lang.words["<s>"]
        end = lang.words["</s>"]
        numbers = {word: str(lang.words[spelled]) for word, spelled in spelling.items()}
        model = RegularArpa(source, _as_bytes(numbers), folder, marks=(b"%d" % start, b"%d" % end))
        model.prepare_for_const_arpa()
        convert = ["arpa-to-const-arpa", *flags(bos_symbol=start, eos_symbol=end), "-", folder / CONST_ARPA]
    else:
        model = RegularArpa(source, _as_bytes(spelling), folder)
        symbols = flags(disambig_symbol="#0", read_symbol_table=lang.path / "words.txt")
        convert = ["arpa2fst", *symbols, "-", folder / "G.fst"]
    with Pipeline(convert, feed=True) as sink:
        model.write(sink.stdin)

    absent = sorted(lang.words.keys() - spelling.values() - unspoken)
    warnings = []
    for words, where in (
        (unknown, "in the language model but not in the lexicon"),
        (absent, "in the lexicon but not in the language model"),
    ):
        if words:
            warnings.append(f"{len(words)} words are {where}, and cannot be recognised: {some(words)}")
    found = sum(source.counts.values())
    declared = sum(source.declared_counts.values())
    if found != declared:
        warnings.append(f"{arpa} has {found} n-grams, though its header says {declared}")
    return warnings


def _spelling(vocabulary: list[str], lexicon: Collection[str]) -> dict[str, str]:
    """For each of the lexicon's words, one of the model's: the same, or else the first that differs only in case."""
    spelling = {word: word for word in vocabulary if word in lexicon}
    spellings = Spellings(lexicon)
    taken = set(spelling)
    for word in vocabulary:
        spelled = spellings.find(word)
        if spelled and spelled not in taken:
            spelling[word] = spelled
            taken.add(spelled)
    return spelling


def _as_bytes(spelling: Mapping[str, str]) -> dict[bytes, bytes]:
    return {word.encode(): spelled.encode() for word, spelled in spelling.items()}
