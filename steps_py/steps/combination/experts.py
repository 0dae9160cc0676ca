"""Which experts the posteriors of some data directories hold, and which of them are wanted."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from steps_py.errors import UserError
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.programs import query
from steps_py.kaldi.tables import format_table, select
from steps_py.steps.data.derived import Streams

if TYPE_CHECKING:
    from steps_py.algorithms.arrays import Floats

CHOICE_HELP = "all, single, or experts by their streams, such as 1,2,1+2. Each input adds streams of its own."


@dataclass(frozen=True)
class Panel:
    states: int
    positions: list[int]  # of the chosen experts, among those of all inputs
    subsets: list[list[int]]  # the streams that each of them sees

    def posteriors(self, key: str, frames: "Floats") -> "Floats":
        """From the inputs side by side to (frames, experts, states). An expert may come as logarithms."""
        import numpy as np

        values = frames.reshape(len(frames), -1, self.states)[:, self.positions]
        if (is_log := values.max(axis=(0, 2)) <= 0).any():
            values[:, is_log] = np.exp(values[:, is_log])
        if not (np.abs(values.sum(axis=2) - 1) < 0.05).all():
            raise UserError(f"the values of {key} are no posteriors: they do not add up to 1 in every frame.")
        return values


def forward_stage(data: DataDir) -> Stage | None:
    """How `forward` made the directory, if it did."""
    stages = data.read_chain().features
    if len(stages) != 1 or stages[0].name != "nnet":
        return None
    if not stages[0].options["output"].endswith("posteriors"):
        raise UserError(f"{data.path} has {stages[0].options['output']}. Run forward with --output posteriors.")
    return stages[0]


def model_of(streams: Streams) -> Path | None:
    return next((data.path / stage.files["model"] for data in streams.all if (stage := forward_stage(data))), None)


def read_panel(streams: Streams, choice: str) -> Panel:
    subsets: list[list[int]] = []
    sizes, kinds = {}, dict[Path, str]()
    for data in streams.all:
        stage, offset = forward_stage(data), max(map(max, subsets), default=0)
        own = stage.options["experts"] if stage else [[1]]
        subsets += [[offset + stream for stream in subset] for subset in own]
        first = format_table(select(data.need("feats.scp"), data.utterances[:1]))
        sizes[data.path] = int(query("feat-to-dim", "scp:-", "-", feed=first)) // len(own)
        kinds |= {data.path: stage.options["states"]} if stage else {}
    if len(set(sizes.values())) > 1 or len(set(kinds.values())) > 1:
        counts = ", ".join(f"{path} has {size}" for path, size in sizes.items())
        raise UserError(
            f"the inputs do not have the same states ({counts}). Train on one GMM's alignments, or combine decodes."
        )
    names = ["+".join(map(str, subset)) for subset in subsets]
    groups = {"all": names, "single": [name for name in names if "+" not in name]}
    wanted = groups.get(choice.lower(), re.split(r"[\s,]+", choice.strip()))
    if not wanted or not set(wanted) <= set(names):
        raise UserError(f"--experts {choice} is not among {', '.join(names)}.")
    positions = [names.index(name) for name in dict.fromkeys(wanted)]
    return Panel(sizes[streams.first.path], positions, [subsets[position] for position in positions])
