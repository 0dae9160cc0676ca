"""make-graph: the decoding graph HCLG of a grammar and a model."""

from pathlib import Path

from steps_py.errors import UserError, require
from steps_py.files import write_atomically
from steps_py.jobs.digests import content_digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call
from steps_py.kaldi.graph_dir import GRAPH, STALE, model_digests
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import ModelDir, read_info
from steps_py.kaldi.programs import Command, flags, run
from steps_py.recognition.options import GraphOptions

_COPIED_PHONE_FILES = ("silence.", "disambig.", "word_boundary.", "align_lexicon.", "optional_silence.")


def graph_defaults(model_dir: Path) -> dict[str, float]:
    """A chain model is trained with its transition probabilities at full weight, and must be searched so."""
    require(model_dir / "final.mdl", "Train the model first.")
    return {"self_loop_scale": 1.0} if ModelDir(model_dir).is_chain else {}


def make_graph(lang_dir: Path, model_dir: Path, out: Path, options: GraphOptions, jobs: Jobs) -> None:
    lang = Lang(lang_dir)
    grammar = require(lang_dir / "G.fst", "Add a grammar with `steps-py format-lm`, and give its output here.")
    inputs = model_digests(lang, model_dir) | {grammar.name: content_digest([grammar])}
    model = model_dir / "final.mdl"
    tree = model_dir / "tree"
    output = StepOutput(out, GRAPH, STALE, sources=[lang_dir, model_dir])
    with open_step("make-graph", output, options, inputs, jobs) as step:
        if step:
            made = step.run_one("graph", call(compile_graph, lang_dir, model.absolute(), tree.absolute(), options))
            for name in (GRAPH, "num_pdfs", "disambig_tid.int"):
                step.keep(made.folder / name)
            phone_files = [
                name for name in lang.file_names if name.removeprefix("phones/").startswith(_COPIED_PHONE_FILES)
            ]
            step.copy(lang_dir, ["words.txt", "phones.txt", *phone_files])


def compile_graph(folder: Path, lang_dir: Path, model: Path, tree: Path, options: GraphOptions) -> None:
    lang = Lang(lang_dir)
    shape = read_info("tree-info", tree)
    determinise = ["fstdeterminizestar", "--use-log=true"]
    context = flags(
        context_size=shape["context-width"],
        central_position=shape["central-position"],
        read_disambig_syms=lang.file("phones/disambig.int"),
    )
    drop_oov: list[Command] = [["fstrmsymbols", "--remove-arcs=true", "--apply-to-output=true", lang.file("oov.int")]]
    run(
        ["fsttablecompose", lang.file("L_disambig.fst"), lang.file("G.fst")],
        determinise,
        ["fstminimizeencoded"],
        ["fstpushspecial"],
        ["fstcomposecontext", *context, "ilabels"],
        *(drop_oov if options.remove_oov else []),
        ["fstarcsort", "--sort_type=ilabel"],
        stdout=folder / "CLG.fst",
        cwd=folder,
    )
    transitions = flags(disambig_syms_out="disambig_tid.int", transition_scale=options.transition_scale)
    run(["make-h-transducer", *transitions, "ilabels", tree, model, "H.fst"], cwd=folder)
    run(
        ["fsttablecompose", "H.fst", "CLG.fst"],
        determinise,
        ["fstrmsymbols", "disambig_tid.int"],
        ["fstrmepslocal"],
        ["fstminimizeencoded"],
        ["add-self-loops", *flags(self_loop_scale=options.self_loop_scale, reorder=True), model],
        ["fstconvert", "--fst_type=const"],
        stdout=folder / GRAPH,
        cwd=folder,
    )
    if (folder / GRAPH).stat().st_size < 100:  # no more than a header
        raise UserError(f"the graph is empty: no sentence of {lang.path / 'G.fst'} can be spelled with the lexicon.")
    write_atomically(folder / "num_pdfs", f"{shape['num-pdfs']}\n")
