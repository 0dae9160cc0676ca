"""A graph directory has one graph for all utterances, or one for each."""

from functools import cached_property
from pathlib import Path

from steps_py.console import warn
from steps_py.errors import UserError, require, some
from steps_py.files import read_text
from steps_py.jobs.digests import content_digest
from steps_py.jobs.record import read_record
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.model_dir import read_info
from steps_py.kaldi.network_files import read_description
from steps_py.kaldi.tables import Table, read_scp

GRAPH = "HCLG.fst"
UTTERANCE_GRAPHS = "graphs.scp"
GRAPHS_ARCHIVE = "graphs.ark"
NOTHING_SAID = "<eps>"  # the key of the graph for utterances that have none of their own
STALE = (GRAPH, UTTERANCE_GRAPHS, "words.txt", "phones.txt", "phones/silence.csl", "num_pdfs")


def model_digests(lang: Lang, model_dir: Path) -> dict[str, str]:
    """What a graph depends on, besides its grammar."""
    files = [require(model_dir / name, "Train the model first.") for name in ("final.mdl", "tree")]
    lang.check_phones_of(model_dir)
    inputs = {"lang": lang.digest(), **{path.name: content_digest([path]) for path in files}}
    subsampling = _subsampling_of_our_network(model_dir)
    if subsampling > 1:
        inputs["subsampling"] = str(subsampling)
    return inputs


def _subsampling_of_our_network(model_dir: Path) -> int:
    """A chain model's does not count: it has a tree of its own, and its graph is often made from the tree's folder."""
    network = read_description(model_dir)
    return network.subsampling if network else 1


def check_graph(graph_dir: Path, model_dir: Path) -> None:
    Lang(graph_dir).check_phones_of(model_dir)
    record = read_record(graph_dir)
    counted = graph_dir / "num_pdfs"
    tree = model_dir / "tree"
    other_tree = record and tree.exists() and record.inputs.get("tree") not in (None, content_digest([tree]))
    # A network with fewer frames than its GMM has that GMM's tree, but other transitions.
    other_kind = record and record.inputs.get("subsampling", "1") != str(_subsampling_of_our_network(model_dir))
    leaves = str(read_info("tree-info", tree)["num-pdfs"]) if counted.exists() and tree.exists() else ""
    if other_tree or other_kind or (leaves and read_text(counted).strip() != leaves):
        raise UserError(f"{graph_dir} was made for another model than {model_dir}. Run make-graph again.")


class Graphs:
    def __init__(self, directory: Path) -> None:
        self.per_utterance = (directory / UTTERANCE_GRAPHS).exists()
        name = UTTERANCE_GRAPHS if self.per_utterance else GRAPH
        self.file = require(directory / name, "Make the graph with `steps-py make-graph`.").absolute()

    def digest(self) -> str:
        return content_digest([self.file, *sorted(self.file.parent.glob("graphs.*.ark"))])

    @cached_property
    def _locations(self) -> Table:
        return read_scp(self.file, self.file.parent)

    def check_utterances(self, data: DataDir) -> None:
        missing = [key for key in data.utterances if self.per_utterance and key not in self._locations]
        if 2 * len(missing) > len(data.utterances):
            raise UserError(f"{self.file.parent} was made from the lattices of other data than {data.path}.")
        if missing:
            warn(f"the first system has no lattice for {some(missing)}, which will count as deletions.")
