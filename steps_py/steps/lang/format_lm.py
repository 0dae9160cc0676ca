"""format-lm: a lang directory with a grammar, from an ARPA file, a text or a loop of words."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from steps_py.console import warn_all
from steps_py.errors import UserError, require
from steps_py.files import digest, format_lines, read_fields, write_atomically
from steps_py.jobs.digests import content_digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.dictionary import RESERVED_WORDS
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.programs import run
from steps_py.kaldi.rescoring import CONST_ARPA
from steps_py.options import option, unless, when
from steps_py.steps.lang.arpa_tasks import compile_arpa, irstlm_pruner, prune_arpa
from steps_py.steps.lang.ngram import estimate_arpa
from steps_py.steps.lang.prepare_lang import STALE

# Enough to outlast the rounding of weights in a graph. The word can only lose to one that sounds just the same.
_TIE = 0.05


@dataclass(frozen=True)
class GrammarOptions:
    word_loop: bool = option(False, "Any sequence of the lexicon's spoken words, all equally likely.")
    ties_by: Path | None = option(
        None, "--word-loop: of words that sound alike, take the commoner in this data.", needs=[when("word_loop")]
    )
    text: Path | None = option(None, "Estimate an n-gram from a data directory, its text, or a sentence on each line.")
    order: int = option(3, "Order of the estimated n-gram.", low=1, high=6, needs=[when("text")])
    smoothing: Literal["witten_bell", "kneser_ney"] = option(
        "witten_bell", "kneser_ney needs a large text.", needs=[when("text")]
    )
    max_ngrams: int | None = option(
        None, "Prune the estimated n-gram to this size by relative entropy.", low=1, needs=[when("text")]
    )
    prune: float | None = option(None, "Prune the ARPA file at this threshold, such as 1e-7.", low=1e-20, high=1)
    pruner: Literal["auto", "irstlm", "opengrm"] = option(
        "auto", "For --prune; auto is IRSTLM if it is installed.", needs=[when("prune")]
    )
    const_arpa: bool = option(
        False,
        "Write G.carpa in place of G.fst: only for rescore, but much smaller in memory.",
        needs=[unless("word_loop")],
    )


def format_lm(lang_dir: Path, arpa: Path | None, out: Path, options: GrammarOptions, jobs: Jobs) -> None:
    _check_options(arpa, options)
    if options.prune and options.pruner == "auto":
        options = replace(options, pruner="irstlm" if irstlm_pruner() else "opengrm")
    lang = Lang(lang_dir)
    text = options.text / "text" if options.text and options.text.is_dir() else options.text
    files = [require(path, "Check the path.") for path in (arpa, text) if path]
    inputs = {"lang": lang.digest(), "grammar": content_digest(files)}
    counts = _word_counts(options.ties_by) if options.ties_by else {}
    inputs |= {"counts": digest(counts)} if counts else {}
    grammar_name = CONST_ARPA if options.const_arpa else "G.fst"
    output = StepOutput(out, grammar_name, STALE, sources=[lang_dir, *files])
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
            arpa = pruned.folder / "lm.arpa.gz"
            step.keep(arpa)
            write_atomically(step.staging / "pruning", f"{pruned.value}\n")
        if arpa:
            grammar = step.run_one("grammar", call(compile_arpa, lang_dir, arpa, options.const_arpa))
        else:
            grammar = step.run_one("grammar", call(compile_loop, lang_dir, counts))
        step.keep(grammar.folder / grammar_name)
        warn_all(grammar.value)


def _check_options(arpa: Path | None, options: GrammarOptions) -> None:
    if len([grammar for grammar in (arpa, options.word_loop, options.text) if grammar]) != 1:
        raise UserError("give exactly one grammar: an ARPA file, --text FILE or --word-loop.")
    if options.prune and not arpa:
        raise UserError("--prune is for an ARPA file. An estimated n-gram takes --max-ngrams.")


def _word_counts(data_dir: Path) -> dict[str, int]:
    return Counter(" ".join(DataDir(data_dir).need("text").values()).casefold().split())


def compile_loop(folder: Path, lang_dir: Path, counts: dict[str, int]) -> list[str]:
    lang = Lang(lang_dir)
    silence = set(lang.value("phones/silence.txt").split())
    lexicon = read_fields(lang.file("phones/align_lexicon.txt"))
    spoken = {word for word, _, *phones in lexicon if not silence.issuperset(phones)} - set(RESERVED_WORDS)
    pronunciations: dict[str, set[tuple[str, ...]]] = {}
    for word, _, *phones in lexicon:
        if word in spoken:
            pronunciations.setdefault(word, set()).add(tuple(phones))
    homophones: dict[frozenset[tuple[str, ...]], list[str]] = {}
    for word, sounds in pronunciations.items():
        homophones.setdefault(frozenset(sounds), []).append(word)

    cost = math.log(len(spoken) + 1)  # the end of the sentence is one more choice
    arcs = []
    for words in homophones.values():
        highest_count = max(counts.get(word.casefold(), 0) for word in words)
        for word in words:
            is_rarer = counts.get(word.casefold(), 0) < highest_count
            arcs.append((0, 0, lang.words[word], lang.words[word], cost + _TIE if is_rarer else cost))
    run(["fstcompile"], ["fstarcsort"], feed=format_lines([*sorted(arcs), (0, cost)]), stdout=folder / "G.fst")
    return []
