"""Passes from lattices to lattices."""

from steps_py.kaldi.archives import archive_bytes, read_entries
from steps_py.kaldi.programs import Command, Pipeline
from steps_py.kaldi.rescoring import rescoring_commands
from steps_py.recognition.batch import Batch
from steps_py.recognition.kinds import LatticePass, Lattices


class Rescoring(LatticePass):
    """One language model's costs are taken out, and another's put in."""

    def load(self) -> None:
        options = self.entry.options
        self.commands: list[Command] = rescoring_commands(
            self.file("old"), self.file("new"), options["backoff_label"], options["already_rescored"]
        )

    def apply(self, batch: Batch, lattices: Lattices) -> Lattices:
        if not lattices:
            return {}
        folder = batch.new_folder()
        index = ["lattice-copy", "ark:-", "ark,scp:lat,lat.scp"]
        with Pipeline(*self.commands, index, feed=True, cwd=folder, may_find_nothing=True) as pipeline:
            pipeline.stdin.write(archive_bytes(lattices))
        return read_entries(folder / "lat", folder / "lat.scp")
