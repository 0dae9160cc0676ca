"""format-lm: a lang directory with a grammar, from an ARPA file, a text or a loop of words."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from steps_py.console import warn_all
from steps_py.errors import UserError, require
from steps_py.files import format_lines, read_fields, write_atomically
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import content_digest
from steps_py.jobs.step import Output, open_step
from steps_py.jobs.task import call
from steps_py.kaldi.dictionary import RESERVED_WORDS
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.programs import run
from steps_py.options import option
from steps_py.steps.lang.ngram import compile_arpa, estimate_arpa, irstlm_pruner, prune_arpa
from steps_py.steps.lang.prepare_lang import STALE


@dataclass(frozen=True)
class GrammarOptions:
    word_loop: bool = option(False, "Any sequence of the lexicon's spoken words, all equally likely.")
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
        grammar = step.run_one("grammar", call(compile_arpa, lang_dir, arpa) if arpa else call(compile_loop, lang_dir))
        step.keep(grammar.folder / "G.fst")
        warn_all(grammar.value)


def compile_loop(folder: Path, lang_dir: Path) -> list[str]:
    lang = Lang(lang_dir)
    silence = set(lang.value("phones/silence.txt").split())
    lexicon = read_fields(lang.file("phones/align_lexicon.txt"))
    spoken = {word for word, _, *phones in lexicon if not silence.issuperset(phones)} - set(RESERVED_WORDS)
    cost = math.log(len(spoken) + 1)
    arcs = [(0, 0, number, number, cost) for number in sorted(lang.words[word] for word in spoken)]
    run(["fstcompile"], ["fstarcsort"], feed=format_lines([*arcs, (0, cost)]), stdout=folder / "G.fst")
    return []
