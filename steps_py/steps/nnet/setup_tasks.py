"""Tasks that come before training: checking the network, and giving it transitions."""

from dataclasses import replace
from pathlib import Path

from steps_py.algorithms.devices import open_device
from steps_py.files import write_atomically
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.network_files import NetworkDescription
from steps_py.kaldi.programs import run
from steps_py.kaldi.transitions import read_transitions
from steps_py.recognition.scorers.stored_model import build_model, count_parameters, with_parameters

TRANSITIONS = "final.mdl"
# A phone needs one frame only. It takes the tree's leaves for a GMM's first and second states.
_SHORT_TOPOLOGY = """<Topology> <TopologyEntry> <ForPhones> {} </ForPhones>
<State> 0 <ForwardPdfClass> 0 <SelfLoopPdfClass> 1 <Transition> 0 0.5 <Transition> 1 0.5 </State>
<State> 1 </State> </TopologyEntry> </Topology>
"""


def prepare_network(
    folder: Path, asked: NetworkDescription, device: str, model: Path, tree: Path, lang_dir: Path
) -> tuple[NetworkDescription, bool]:
    """Write TRANSITIONS, complete the description, and say whether the device is a CPU."""
    description = with_parameters(asked, asked.parameters) if asked.parameters else asked
    lang = Lang(lang_dir)
    if build_model(description).subsampling > 1:
        model = _model_with_short_topology(folder, tree, lang)
    run(["copy-transition-model", model, folder / TRANSITIONS])
    # Leaves that the new topology leaves unused at the end of the tree do not count for Kaldi's decoders.
    transitions = read_transitions(folder / TRANSITIONS, lang.file("phones.txt"))
    description = replace(description, outputs=int(transitions.pdfs.max()) + 1)
    built = build_model(description)
    complete = replace(
        description,
        subsampling=built.subsampling,
        parameters=count_parameters(built.network),
        scale=asked.scale * built.subsampling,
        experts=getattr(built.network, "experts", description.experts),
    )
    return complete, open_device(device).type == "cpu"


def _model_with_short_topology(folder: Path, tree: Path, lang: Lang) -> Path:
    """A GMM of which only the transitions matter."""
    phones = lang.value("phones/silence.csl").split(":") + lang.value("phones/nonsilence.csl").split(":")
    topology = write_atomically(folder / "topo", _SHORT_TOPOLOGY.format(" ".join(sorted(phones, key=int))))
    model = folder / "flat.mdl"
    run(["gmm-init-model-flat", "--dim=1", tree, topology, model])
    return model
