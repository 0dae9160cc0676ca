"""format-lm: a lang directory with a grammar, from an ARPA file, a text or a loop of words."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from steps_py.console import warn_all
from steps_py.errors import UserError, require
from steps_py.files import digest, format_lines, read_fields, write_atomically
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import content_digest
from steps_py.jobs.step import Output, open_step
from steps_py.jobs.task import call
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.dictionary import RESERVED_WORDS
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.programs import run
from steps_py.options import option
from steps_py.steps.lang.ngram import compile_arpa, estimate_arpa, irstlm_pruner, prune_arpa
from steps_py.steps.lang.prepare_lang import STALE

# Enough to outlast the rounding of weights in a graph. The word can only lose to one that sounds just the same.
_TIE = 0.05


@dataclass(frozen=True)
class GrammarOptions:
    word_loop: bool = option(False, "Any sequence of the lexicon's spoken words, all equally likely.")
    ties_by: Path | None = option(None, "--word-loop: of words that sound alike, take the commoner in this data.")
    text: Path | None = option(None, "Estimate an n-gram from a data directory, its text, or a sentence on each line.")
    order: int = option(3, "Order of the estimated n-gram.", low=1, high=6)
    smoothing: Literal["witten_bell", "kneser_ney"] = option("witten_bell", "kneser_ney needs a large text.")
    max_ngrams: int | None = option(None, "Prune the estimated n-gram to this size by relative entropy.", low=1)
    prune: float | None = option(None, "Prune the ARPA file at this threshold, such as 1e-7.", low=1e-20, high=1)
    pruner: Literal["auto", "irstlm", "opengrm"] = option("auto", "For --prune; auto is IRSTLM if it is installed.")


def format_lm(lang_dir: Path, arpa: Path | None, out: Path, options: GrammarOptions, jobs: Jobs) -> None:
    if sum(map(bool, (arpa, options.word_loop, options.text))) != 1:
        raise UserError("give exactly one grammar: an ARPA file, --text FILE or --word-loop.")
    if options.prune and not arpa:
        raise UserError("--prune is for an ARPA file. An estimated n-gram takes --max-ngrams.")
    if options.prune and options.pruner == "auto":
        options = replace(options, pruner="irstlm" if irstlm_pruner() else "opengrm")
    lang = Lang(lang_dir)
    text = options.text / "text" if options.text and options.text.is_dir() else options.text
    files = [require(path, "Check the path.") for path in (arpa, text) if path]
    inputs = {"lang": lang.digest(), "grammar": content_digest(files)}
    counts = (
        Counter(" ".join(DataDir(options.ties_by).need("text").values()).casefold().split()) if options.ties_by else {}
    )
    inputs |= {"counts": digest(counts)} if counts else {}
    output = Output(out, "G.fst", STALE, sources=[lang_dir, *files])
    with open_step("format-lm", output, options, inputs, jobs) as step:
        if not step:
            return
        step.copy(lang_dir, lang.file_names)
        if text:
            estimate = call(estimate_arpa, lang_dir, text, options.order, options.smoothing, options.max_ngrams)
            estimated = step.run_one("estimate", estimate)
            arpa = estimated.folder / "lm.arpa.gz"
            step.keep(arpa)
            warn_all(estimated.value)
        if arpa and options.prune:
            pruned = step.run_one("prune", call(prune_arpa, arpa, options.prune, options.pruner == "irstlm"))
            step.keep(arpa := pruned.folder / "lm.arpa.gz")
            write_atomically(step.staging / "pruning", f"{pruned.value}\n")
        grammar = step.run_one(
            "grammar", call(compile_arpa, lang_dir, arpa) if arpa else call(compile_loop, lang_dir, counts)
        )
        step.keep(grammar.folder / "G.fst")
        warn_all(grammar.value)


def compile_loop(folder: Path, lang_dir: Path, counts: dict[str, int]) -> list[str]:
    lang = Lang(lang_dir)
    silence = set(lang.value("phones/silence.txt").split())
    lexicon = read_fields(lang.file("phones/align_lexicon.txt"))
    spoken = {word for word, _, *phones in lexicon if not silence.issuperset(phones)} - set(RESERVED_WORDS)
    cost = math.log(len(spoken) + 1)
    sounds: dict[str, set[tuple[str, ...]]] = {word: set() for word in spoken}
    for word, _, *phones in (entry for entry in lexicon if entry[0] in spoken):
        sounds[word].add(tuple(phones))
    commonest: dict[frozenset[tuple[str, ...]], int] = {}
    for word, own in sounds.items():
        commonest[frozenset(own)] = max(commonest.get(frozenset(own), 0), counts.get(word.casefold(), 0))
    rarer = {word for word in spoken if counts.get(word.casefold(), 0) < commonest[frozenset(sounds[word])]}
    arcs = sorted((0, 0, lang.words[word], lang.words[word], cost + _TIE * (word in rarer)) for word in spoken)
    run(["fstcompile"], ["fstarcsort"], feed=format_lines([*arcs, (0, cost)]), stdout=folder / "G.fst")
    return []
