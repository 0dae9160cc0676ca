"""Kaldi's lattice search, fed with the state likelihoods of any scorer."""

import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from steps_py.errors import UserError
from steps_py.kaldi.programs import GZIP, Command, Pipeline, flags, gunzipped, output_of
from steps_py.kaldi.tables import read_table
from steps_py.options import option
from steps_py.rounding import divide_up

if TYPE_CHECKING:
    from steps_py.algorithms.arrays import Floats

LATTICES = "lat.gz"
# Kaldi's decoders log this once for each utterance.
DECODED_MARK = "Log-like per frame for utterance"
_OWN_GRAPH_WIDENING = 30
_FRAMES_IN_A_MINUTE = 6000
MOST_FRAMES = 64 * _FRAMES_IN_A_MINUTE
_LARGEST_MAX_MEM = 1_500_000_000  # Kaldi counts the bytes in 32 bits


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


def graph_specifier(graph: Path) -> str:
    return f"scp:{graph}" if graph.suffix == ".scp" else str(graph)


def check_length(utterance: str, frames: float) -> None:
    if frames > MOST_FRAMES:
        raise UserError(
            f"{utterance} has {frames:.0f} frames, and at most {MOST_FRAMES} are decoded in one piece. "
            "Cut the recording with a segments file."
        )


def determinisation_bytes(options: SearchOptions, frames: int) -> int:
    """The best path alone takes about 35 bytes a frame, and Kaldi writes an empty lattice if that does not fit.

    The allowance grows by doubling, because each change of it starts the decoder again.
    """
    minutes = 1
    while minutes * _FRAMES_IN_A_MINUTE < frames:
        minutes *= 2
    return min(minutes * options.max_mem, _LARGEST_MAX_MEM)


def most_frames(features: Path) -> int:
    """Of any utterance in an scp file."""
    lengths = output_of(["feat-to-len", f"scp:{features}", "ark,t:-"]).split()[1::2]
    return max(int(length) for length in lengths)


def decoder_flags(options: SearchOptions, graph: Path, max_mem: int) -> list[str]:
    # An utterance's own graph is small, and has no way around a stretch that fits badly.
    beam = options.beam * (_OWN_GRAPH_WIDENING if graph.suffix == ".scp" else 1)
    search = flags(beam=beam, max_active=options.max_active, acoustic_scale=options.acwt, allow_partial=True)
    # In heavy noise, Kaldi's default determinisation can take a hundred times as long as the search.
    return search + flags(lattice_beam=options.lattice_beam, max_mem=max_mem, phone_determinize=False)


def make_lattices(
    folder: Path,
    features: list[Command],
    score: "Callable[[str, Floats], Iterable[Floats]]",
    transitions: Path,
    graph: Path,
    options: SearchOptions,
    subsampling: int = 1,
) -> list[str]:
    """Write LATTICES, and return the utterances that got one.

    `score(utterance, frames)` gives their log-likelihoods in consecutive blocks shaped (frames, states).
    """
    from steps_py.kaldi.binary import read_matrices, write_matrix

    def allowance(utterance: tuple[str, "Floats"]) -> int:
        key, frames = utterance
        check_length(key, len(frames))
        return determinisation_bytes(options, len(frames))

    files = [transitions, graph_specifier(graph), "ark,s,cs:-", "ark:-", f"ark,t:{folder}/words"]
    decoded: list[str] = []
    with Pipeline(*features, stdout=subprocess.PIPE) as source, (folder / LATTICES).open("wb") as lattices:
        for max_mem, utterances in groupby(read_matrices(source.stdout), allowance):
            decoder = ["latgen-faster-mapped", *decoder_flags(options, graph, max_mem), *files]
            with Pipeline(decoder, GZIP, feed=True, stdout=lattices.fileno()) as sink:
                for key, frames in utterances:
                    write_matrix(sink.stdin, key, divide_up(len(frames), subsampling), score(key, frames))
            decoded += read_table(folder / "words")
    return decoded


def lattice_keys(archive: Path) -> list[str]:
    depths = output_of(["lattice-depth", f"ark:{gunzipped(archive)}", "ark,t:-"]).decode()
    return [line.split()[0] for line in depths.splitlines()]
