"""Compiling a decoding graph for each utterance, from the word sequences in its lattice."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from steps_py.algorithms.lattice import Lattice, near_best
from steps_py.files import format_lines
from steps_py.kaldi.chain import Setting
from steps_py.kaldi.graph_dir import GRAPHS_ARCHIVE, NOTHING_SAID, UTTERANCE_GRAPHS
from steps_py.kaldi.programs import Pipeline, flags


@dataclass(frozen=True)
class GraphFiles:
    tree: Path
    model: Path
    lexicon: Path  # L_disambig.fst
    disambiguation: Path  # phones/disambig.int


def compile_utterance_graphs(
    folder: Path,
    lattices: Iterable[tuple[str, Lattice]],
    setting: Setting,
    files: GraphFiles,
    scale_flags: list[str],
    beam: float,
) -> None:
    """Write GRAPHS_ARCHIVE and UTTERANCE_GRAPHS. Paths within `beam` of the best keep their costs."""
    options = [*scale_flags, *flags(batch_size=20, read_disambig_syms=files.disambiguation)]
    inputs = [files.tree, files.model, files.lexicon, "ark:-"]
    command = ["compile-train-graphs-fsts", *options, *inputs, f"ark,scp:{GRAPHS_ARCHIVE},{UTTERANCE_GRAPHS}"]
    with Pipeline(command, feed=True, cwd=folder) as compiler:
        compiler.stdin.write(f"{NOTHING_SAID}\n0\n\n".encode())
        for key, lattice in lattices:
            arcs = near_best(lattice, setting.lm_weight, setting.penalty, beam)
            if arcs:
                lines = format_lines((source, target, word, word, f"{cost:.4f}") for source, target, word, cost in arcs)
                compiler.stdin.write(f"{key}\n{lines}{lattice.states - 1}\n\n".encode())
