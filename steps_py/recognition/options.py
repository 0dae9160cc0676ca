"""The options that stages share with the steps that run them. This file is quick to import."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from steps_py.errors import UserError
from steps_py.kaldi.programs import flags
from steps_py.options import option, when

_FRAMES_IN_A_MINUTE = 6000
MOST_FRAMES = 64 * _FRAMES_IN_A_MINUTE
_LARGEST_MAX_MEM = 1_500_000_000  # Kaldi counts the bytes in 32 bits
_WIDEST_NARROW_LATTICE_BEAM = 4.0


def check_length(utterance: str, frames: float) -> None:
    if frames > MOST_FRAMES:
        raise UserError(
            f"{utterance} has {frames:.0f} frames, and at most {MOST_FRAMES} are decoded in one piece. "
            "Cut the recording with a segments file."
        )


@dataclass(frozen=True)
class SearchOptions:
    beam: float = option(13.0, "Decoding beam.", low=0.1)
    max_active: int = option(7000, "Most states that are active at once.", low=201)
    lattice_beam: float = option(6.0, "Lattice beam.", low=0.01)
    acwt: float = option(0.083333, "Acoustic scale for pruning and adaptation.", low=0.001)
    max_mem: int = option(
        2_000_000, "Bytes for determinising a minute's lattice; beyond them its beam is narrowed.", low=500_000
    )

    def only_search(self) -> "SearchOptions":
        return SearchOptions(self.beam, self.max_active, self.lattice_beam, self.acwt, self.max_mem)

    def flags(self, frames: int) -> list[str]:
        """For one of Kaldi's lattice decoders, on utterances of up to this length."""
        return flags(
            beam=self.beam,
            max_active=self.max_active,
            acoustic_scale=self.acwt,
            allow_partial=True,
            lattice_beam=self.lattice_beam,
            max_mem=self.determinisation_bytes(frames),
            # In heavy noise, Kaldi's default determinisation can take a hundred times as long as the search.
            phone_determinize=False,
        )

    def determinisation_bytes(self, frames: int) -> int:
        """The best path alone takes about 35 bytes a frame, and Kaldi writes an empty lattice if that does not fit.

        The allowance grows in large steps, because each one needs a decoder of its own.
        """
        minutes = 1
        while minutes * _FRAMES_IN_A_MINUTE < frames:
            minutes *= 8
        return min(minutes * self.max_mem, _LARGEST_MAX_MEM)


@dataclass(frozen=True)
class DecodeOptions(SearchOptions):
    first_beam: float = option(9.0, "SAT: beam of the passes that only serve adaptation.", low=0.1)
    first_max_active: int = option(2000, "SAT: most active states in those passes.", low=201)
    fmllr_passes: int = option(2, "SAT: how many such passes. 0 decodes with the speaker-independent model.", low=0)
    fmllr_frames: int = option(12000, "SAT: those passes take about this many frames of a speaker at most.", low=1000)
    silence_weight: float = option(0.3, "SAT: weight of silence in the speaker transforms.", low=0, high=1)

    def narrow_search(self) -> SearchOptions:
        lattice_beam = min(_WIDEST_NARROW_LATTICE_BEAM, self.lattice_beam)
        return SearchOptions(self.first_beam, self.first_max_active, lattice_beam, self.acwt, self.max_mem)


@dataclass(frozen=True)
class GraphOptions:
    self_loop_scale: float = option(0.1, "Scale of self-loop probabilities; for chain models the default is 1.", low=0)
    transition_scale: float = option(1.0, "Scale of the other transition probabilities.", low=0)
    remove_oov: bool = option(False, "Never recognise the OOV word.")
    lattices: Path | None = option(None, "Another system's decode, whose words and scores stand in for the grammar.")
    lattice_beam: float = option(
        6.0, "With --lattices: keep the paths that are this near to the best.", low=0.01, needs=[when("lattices")]
    )

    def scale_flags(self) -> list[str]:
        return flags(transition_scale=self.transition_scale, self_loop_scale=self.self_loop_scale)


@dataclass(frozen=True)
class CompensateOptions:
    method: Literal["vps", "vts", "cdcn"] = option("vps", "How the effect of noise on a Gaussian is approximated.")
    order: int = option(
        1, "vts: 0 moves only the means, 1 the variances too.", low=0, high=1, needs=[when("method", "vts")]
    )
    iterations: int = option(4, "EM iterations on each utterance.", low=0, high=200)
    remove_channel: bool = option(False, "Also subtract each utterance's channel, for models without CMVN.")
