"""The options of the steps that train triphones."""

from collections.abc import Sequence
from dataclasses import dataclass

from steps_py.options import option
from steps_py.steps.gmm.alignment_tasks import AlignOptions


@dataclass(frozen=True)
class TriphoneOptions(AlignOptions):
    num_iters: int = option(10, "Iterations.", low=2)
    realign_iters: Sequence[int] = option((4, 9), "Iterations that realign.")
    max_iter_inc: int = option(6, "Last iteration that adds Gaussians.", low=1)
    power: float = option(0.25, "A state's share of Gaussians goes with its count to this power.", low=0)
    cluster_thresh: float = option(-1.0, "Threshold for merging leaves of the tree; -1 picks one.")
    context_opts: str = option("", "Flags for the phone context, such as --context-width=2 --central-position=1.")


@dataclass(frozen=True)
class DeltaOptions(TriphoneOptions):
    cmvn_opts: str | None = option(None, "Flags for apply-cmvn. The default is those of the alignments.")
    delta_opts: str = option("", "Flags for add-deltas.")


@dataclass(frozen=True)
class LdaMlltOptions(TriphoneOptions):
    cmvn_opts: str | None = option(None, "Flags for apply-cmvn. The default is those of the alignments.")
    splice_opts: str = option("", "Flags for splice-feats, such as --left-context=3 --right-context=3.")
    dim: int = option(40, "Dimension after LDA.", low=1)
    mllt_iters: Sequence[int] = option((2, 3, 5), "Iterations that update the MLLT matrix.")


@dataclass(frozen=True)
class SatOptions(TriphoneOptions):
    num_iters: int = option(14, "Iterations.", low=2)
    realign_iters: Sequence[int] = option((5, 11), "Iterations that realign.")
    max_iter_inc: int = option(9, "Last iteration that adds Gaussians.", low=1)
    power: float = option(0.2, "A state's share of Gaussians goes with its count to this power.", low=0)
    fmllr_iters: Sequence[int] = option((2, 6), "Iterations that update the speaker transforms.")
