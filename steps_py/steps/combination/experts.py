"""Which experts the posteriors of some data directories hold, and which of them are wanted."""

import re
from pathlib import Path

from steps_py.errors import UserError
from steps_py.kaldi.chain import Stage
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.programs import query
from steps_py.kaldi.tables import format_table, select
from steps_py.recognition.experts import ChosenExperts
from steps_py.steps.data.derived import Streams

CHOICE_HELP = "all, single, or experts by their streams, such as 1,2,1+2. Each input adds streams of its own."


def forward_stage(data: DataDir) -> Stage | None:
    """How `forward` made the directory, if it did."""
    stages = data.read_chain().features
    if len(stages) != 1 or stages[0].name != "nnet":
        return None
    if not stages[0].options["output"].endswith("posteriors"):
        raise UserError(f"{data.path} has {stages[0].options['output']}. Run forward with --output posteriors.")
    return stages[0]


def model_of(streams: Streams) -> Path | None:
    """The first network whose posteriors are among the streams."""
    for data in streams.all:
        if stage := forward_stage(data):
            scorer = stage.inputs[0].scorer if stage.inputs else None
            # Version 1 of the chain named the model's directory.
            return Path(scorer.files["transitions"]).parent if scorer else Path(stage.files["model"])
    return None


def choose_experts(streams: Streams, choice: str) -> ChosenExperts:
    subsets: list[list[int]] = []
    state_counts = {}
    trees = set()
    for data in streams.all:
        stage = forward_stage(data)
        own_subsets = stage.options["experts"] if stage else [[1]]
        streams_before = max((max(subset) for subset in subsets), default=0)
        for subset in own_subsets:
            subsets.append([streams_before + stream for stream in subset])
        first = format_table(select(data.need("feats.scp"), data.utterances[:1]))
        state_counts[data.path] = int(query("feat-to-dim", "scp:-", "-", feed=first)) // len(own_subsets)
        if stage:
            trees.add(stage.options["states"])
    if len(set(state_counts.values())) > 1 or len(trees) > 1:
        counts = ", ".join(f"{path} has {count}" for path, count in state_counts.items())
        raise UserError(
            f"the inputs do not have the same states ({counts}). Train on one GMM's alignments, or combine decodes."
        )

    names = []
    for subset in subsets:
        names.append("+".join(str(stream) for stream in subset))
    groups = {"all": names, "single": [name for name in names if "+" not in name]}
    wanted = groups.get(choice.lower(), re.split(r"[\s,]+", choice.strip()))
    if not wanted or not set(wanted) <= set(names):
        raise UserError(f"--experts {choice} is not among {', '.join(names)}.")
    positions = [names.index(name) for name in dict.fromkeys(wanted)]
    return ChosenExperts(state_counts[streams.first.path], positions, [subsets[position] for position in positions])
