"""Combining the lattices of several systems: by the most probable path of any, by ROVER, or by minimum Bayes risk."""

from steps_py.kaldi.archives import archive_bytes, read_entries
from steps_py.kaldi.combining import COMBINED, COMBINED_INDEX, combine_lattices, comparable_settings, index_lattices
from steps_py.recognition.batch import Batch
from steps_py.recognition.kinds import Decoder, Lattices, RunningChain


class Combination(Decoder):
    """Its inputs are the systems, and its name is the method."""

    def load(self) -> None:
        self._settings = comparable_settings(self.entry.name, [chain.setting for chain in self.inputs])

    def lattices(self, batch: Batch, chain: RunningChain) -> Lattices:
        tables = []
        for member, setting in zip(self.inputs, self._settings, strict=True):
            lattices = member.lattices(batch)
            folder = batch.new_folder()
            archive = folder / "member"
            archive.write_bytes(archive_bytes(lattices))
            tables.append(index_lattices(folder, f"ark:{archive}", setting) if lattices else {})
        folder = batch.new_folder()
        options = self.entry.options
        if not combine_lattices(folder, tables, self.entry.name, options["alpha"], options["gap_confidence"]):
            return {}
        return read_entries(folder / COMBINED, folder / COMBINED_INDEX)
