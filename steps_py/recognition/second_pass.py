"""A search in which each utterance has a graph of its own: the words that another system found, at its costs."""

from dataclasses import replace

from steps_py.files import converted
from steps_py.kaldi.archives import read_entries
from steps_py.kaldi.graph_dir import NOTHING_SAID, UTTERANCE_GRAPHS
from steps_py.kaldi.programs import Pipeline
from steps_py.kaldi.tables import Table, read_scp, write_table
from steps_py.kaldi.utterance_graphs import GraphFiles, compile_utterance_graphs
from steps_py.recognition.batch import Batch, Features
from steps_py.recognition.kinds import Lattices, Scorer, Scoring, Search
from steps_py.recognition.options import GraphOptions, SearchOptions
from steps_py.recognition.search import most_frames, score_utterance
from steps_py.recognition.words import word_lattices

# An utterance's own graph is small, and has no way around a stretch that fits badly.
_BEAM_WIDENING = 30


class _SearchInOwnGraphs(Search):
    def graphs(self, batch: Batch) -> Table:
        """Where each graph is, as in an scp file."""
        raise NotImplementedError

    def decoder_arguments(self, batch: Batch, features: Features, options: SearchOptions) -> tuple[list[str], str]:
        graphs = batch.once(self, lambda: self.graphs(batch))
        own = {key: graphs.get(key, graphs[NOTHING_SAID]) for key in features.frames}
        table = write_table(batch.new_folder() / UTTERANCE_GRAPHS, own)
        return replace(options, beam=_BEAM_WIDENING * options.beam).flags(most_frames(features)), f"scp:{table}"

    def search(
        self, batch: Batch, features: Features, scorer: Scorer, scoring: Scoring, options: SearchOptions
    ) -> Lattices:
        flags, graphs = self.decoder_arguments(batch, features, options)
        folder = batch.new_folder()
        decoder = ["latgen-faster-mapped", *flags, scorer.transitions, graphs, "ark,s,cs:-", "ark,scp:lat,lat.scp"]
        with Pipeline(decoder, feed=True, cwd=folder, may_find_nothing=True) as pipeline:
            for key in sorted(features.frames):
                utterance = score_utterance(key, features.frames[key], scorer, scoring)
                pipeline.stdin.write(f"{key} ".encode())
                pipeline.stdin.writelines(utterance.chunks)
        return read_entries(folder / "lat", folder / "lat.scp")


class SearchInLattices(_SearchInOwnGraphs):
    """Its input is the first system."""

    def load(self) -> None:
        self.search_options = converted(self.entry.options["search"], SearchOptions)
        self._graph_options = converted(self.entry.options["graphs"], GraphOptions)
        self._first = self.input
        self._files = GraphFiles(
            self.file("tree"), self.file("model"), self.file("lexicon"), self.file("disambiguation")
        )

    def graphs(self, batch: Batch) -> Table:
        folder = batch.new_folder()
        lattices = word_lattices(self.loading, self._first.lattices(batch))
        options = self._graph_options
        compile_utterance_graphs(
            folder, lattices.items(), self._first.setting, self._files, options.scale_flags(), options.lattice_beam
        )
        return read_scp(folder / UTTERANCE_GRAPHS, folder)


class SearchInStoredGraphs(_SearchInOwnGraphs):
    """Stands for SearchInLattices where `make-graph --lattices` has run."""

    def load(self) -> None:
        self.search_options = self.options(SearchOptions)
        table = self.file("graphs")
        self._graphs = read_scp(table, table.parent)

    def graphs(self, batch: Batch) -> Table:
        return self._graphs
