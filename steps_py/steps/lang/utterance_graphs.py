"""make-graph --lattices: a graph for each utterance, of the word sequences that another system found, at its costs."""

from pathlib import Path

from steps_py.errors import UserError
from steps_py.files import converted
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.output import StepOutput
from steps_py.jobs.record import relative_path
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import Chain, Setting, Stage
from steps_py.kaldi.graph_dir import GRAPHS_ARCHIVE, STALE, UTTERANCE_GRAPHS, model_digests
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import numbered_files
from steps_py.kaldi.tables import Table, read_table, write_table
from steps_py.recognition.options import GraphOptions
from steps_py.steps.decoding.earlier import lattices_digest
from steps_py.steps.provenance import Freshness, check_vocabulary
from steps_py.steps.scoring.result import setting_of


def make_utterance_graphs(lang_dir: Path, model_dir: Path, out: Path, options: GraphOptions, jobs: Jobs) -> None:
    assert options.lattices
    if options.remove_oov:
        raise UserError("--remove-oov does not go with --lattices. Give it for the first system's graph.")
    lang = Lang(lang_dir)
    source = options.lattices
    archives = numbered_files(source, "lat.{}.gz", "--lattices takes a finished decode.")
    Freshness().require_score(source)
    setting = setting_of(source)
    inputs = model_digests(lang, model_dir) | {"lattices": lattices_digest(source, setting)}
    inputs["place"] = relative_path(source, out)
    output = StepOutput(out, UTTERANCE_GRAPHS, STALE, sources=[lang_dir, model_dir, source])
    with open_step("make-graph", output, options, inputs, jobs, check=lambda: check_vocabulary(source, lang)) as step:
        if not step:
            return
        calls = [
            call(compile_graphs, archive, setting, lang.path, model_dir.absolute(), options) for archive in archives
        ]
        locations: Table = {}
        for job, done in enumerate(step.run("graphs", calls), 1):
            name = f"graphs.{job}.ark"
            step.keep(done.folder / GRAPHS_ARCHIVE, name)
            for key, entry in read_table(done.folder / UTTERANCE_GRAPHS).items():
                locations[key] = name + entry.removeprefix(GRAPHS_ARCHIVE)
        write_table(step.staging / UTTERANCE_GRAPHS, locations)
        step.copy(lang_dir, lang.file_names)
        made_from = Stage("lattices", converted(options, dict), {"decode": inputs["place"]})
        Chain(decoder=made_from).write(step.staging)


def compile_graphs(
    folder: Path, archive: Path, setting: Setting, lang_dir: Path, model_dir: Path, options: GraphOptions
) -> None:
    from steps_py.kaldi.lattices import read_lattices
    from steps_py.kaldi.utterance_graphs import GraphFiles, compile_utterance_graphs

    lang = Lang(lang_dir)
    files = GraphFiles(
        model_dir / "tree", model_dir / "final.mdl", lang.file("L_disambig.fst"), lang.file("phones/disambig.int")
    )
    lattices = read_lattices(archive)
    compile_utterance_graphs(folder, lattices, setting, files, options.scale_flags(), options.lattice_beam)
