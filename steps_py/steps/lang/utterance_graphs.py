"""make-graph --lattices: a graph for each utterance, of the word sequences that another system found, at its costs."""

import os
from pathlib import Path

from steps_py.errors import UserError
from steps_py.files import digest, format_lines
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import content_digest
from steps_py.jobs.step import Output, open_step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import Chain, Stage
from steps_py.kaldi.graph_dir import NOTHING_SAID, STALE, UTTERANCE_GRAPHS, model_digests
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import numbered_files
from steps_py.kaldi.programs import Pipeline, flags
from steps_py.kaldi.tables import Table, read_table, write_table
from steps_py.steps.gmm.decoding import check_vocabulary
from steps_py.steps.lang.make_graph import GraphOptions
from steps_py.steps.scoring.result import Setting, setting_of


def lattices_digest(decode: Path, setting: Setting) -> str:
    return digest([content_digest(_archives(decode)), setting])


def _archives(decode: Path) -> list[Path]:
    return numbered_files(decode, "lat.{}.gz", "--lattices takes a finished decode.")


def make_utterance_graphs(
    lang_dir: Path, model_dir: Path, out: Path, options: GraphOptions, jobs: Jobs, setting: Setting | None = None
) -> None:
    assert options.lattices
    if options.remove_oov:
        raise UserError("--remove-oov does not go with --lattices. Give it for the first system's graph.")
    lang, source, setting = Lang(lang_dir), options.lattices, setting or setting_of(options.lattices)
    inputs = model_digests(lang, model_dir) | {"lattices": lattices_digest(source, setting)}
    output = Output(out, UTTERANCE_GRAPHS, STALE, sources=[lang_dir, model_dir, source])
    with open_step("make-graph", output, options, inputs, jobs, check=lambda: check_vocabulary(source, lang)) as step:
        if not step:
            return
        given = setting, lang.path, model_dir.absolute(), options
        calls = [call(compile_graphs, archive, *given) for archive in _archives(source)]
        locations: Table = {}
        for job, done in enumerate(step.run("graphs", calls), 1):
            step.keep(done.folder / "graphs.ark", name := f"graphs.{job}.ark")
            found = read_table(done.folder / UTTERANCE_GRAPHS)
            locations |= {key: f"{name}:{entry.rpartition(':')[2]}" for key, entry in found.items()}
        write_table(step.staging / UTTERANCE_GRAPHS, locations)
        step.copy(lang_dir, lang.file_names)
        files = {"decode": os.path.relpath(source.absolute(), step.out)}
        Chain(decoder=Stage("lattices", Stage.of("", options).options, files)).write(step.staging)


def compile_graphs(
    folder: Path, archive: Path, setting: Setting, lang_dir: Path, model_dir: Path, options: GraphOptions
) -> None:
    from steps_py.algorithms.lattice import near_best
    from steps_py.kaldi.lattices import read_lattices

    lang = Lang(lang_dir)
    scales = flags(transition_scale=options.transition_scale, self_loop_scale=options.self_loop_scale, batch_size=20)
    symbols = flags(read_disambig_syms=lang.file("phones/disambig.int"))
    files = model_dir / "tree", model_dir / "final.mdl", lang.file("L_disambig.fst")
    command = [
        "compile-train-graphs-fsts",
        *scales,
        *symbols,
        *files,
        "ark:-",
        f"ark,scp:graphs.ark,{UTTERANCE_GRAPHS}",
    ]
    with Pipeline(command, feed=True, cwd=folder) as compiler:
        compiler.stdin.write(f"{NOTHING_SAID}\n0\n\n".encode())
        for key, lattice in read_lattices(archive):
            if arcs := near_best(lattice, setting.lm_weight, setting.penalty, options.lattice_beam):
                lines = [(source, target, word, word, f"{cost:.4f}") for source, target, word, cost in arcs]
                compiler.stdin.write(f"{key}\n{format_lines(lines)}{lattice.states - 1}\n\n".encode())
