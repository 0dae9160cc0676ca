from pathlib import Path

from steps_py.cli.parsing import step_command, with_defaults
from steps_py.jobs.launcher import Jobs
from steps_py.recognition.options import GraphOptions
from steps_py.steps.lang.format_lm import GrammarOptions, format_lm
from steps_py.steps.lang.make_graph import graph_defaults, make_graph
from steps_py.steps.lang.prepare_lang import LangOptions, prepare_lang
from steps_py.steps.lang.utterance_graphs import make_utterance_graphs


@step_command("prepare-lang", "DICT OOV_WORD [TMP_DIR] LANG")
def lang(source: Path, oov: str, unused: Path | None, out: Path, options: LangOptions, jobs: Jobs) -> None:
    """Make a lang directory from a lexicon and phone lists.

    TMP_DIR is there for upstream's order of arguments, and is not used.
    """
    prepare_lang(source, oov, out, options, jobs)


@step_command("format-lm", "LANG [ARPA] [LEXICON] OUT")
def grammar(
    source: Path, arpa: Path | None, unused: Path | None, out: Path, options: GrammarOptions, jobs: Jobs
) -> None:
    """Copy a lang directory and add a grammar.

    The grammar is an ARPA file, compressed or not, or --text or --word-loop. LEXICON is there for upstream's order of
    arguments, and is not used.
    """
    format_lm(source, arpa, out, options, jobs)


@step_command("make-graph", "LANG MODEL GRAPH")
def graph(source: Path, model: Path, out: Path, options: GraphOptions, jobs: Jobs) -> None:
    """Compile the decoding graph of a grammar and a model.

    With --lattices, decoding with GRAPH adds this model's scores to those of the system that made them.
    """
    options = with_defaults(options, graph_defaults(model))
    if options.lattices:
        make_utterance_graphs(source, model, out, options, jobs)
    else:
        make_graph(source, model, out, options, jobs)
