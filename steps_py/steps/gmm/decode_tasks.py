"""Tasks that make lattices, and speaker transforms from lattices."""

from dataclasses import dataclass
from pathlib import Path

from steps_py.kaldi.processing import Processing
from steps_py.kaldi.programs import GZIP, Command, flags, gunzipped, run
from steps_py.kaldi.tables import read_table
from steps_py.options import option
from steps_py.steps.gmm.alignment_tasks import TRANSFORMS, compose_speaker_transforms, fmllr_commands

LATTICES = "lat.gz"
# Kaldi's decoders log this once for each utterance.
DECODED_MARK = "Log-like per frame for utterance"


@dataclass(frozen=True)
class SearchOptions:
    beam: float = option(13.0, "Decoding beam.", low=0.1)
    max_active: int = option(7000, "Most states that are active at once.", low=201)
    lattice_beam: float = option(6.0, "Lattice beam.", low=0.01)
    acwt: float = option(0.083333, "Acoustic scale for pruning and adaptation.", low=0.001)
    max_mem: int = option(4_000_000, "Bytes for determinising a lattice; beyond them its beam is narrowed.", low=1000)

    def flags(self) -> list[str]:
        search = flags(beam=self.beam, max_active=self.max_active, lattice_beam=self.lattice_beam)
        # In heavy noise, Kaldi's default determinisation can take a hundred times as long as the search.
        lattices = flags(max_mem=self.max_mem, phone_determinize=False)
        return [*search, *lattices, *flags(acoustic_scale=self.acwt, allow_partial=True)]

    def only_search(self) -> "SearchOptions":
        return SearchOptions(self.beam, self.max_active, self.lattice_beam, self.acwt, self.max_mem)


@dataclass(frozen=True)
class Features:
    shard: Path
    processing: Processing
    transforms: Path | None = None

    @property
    def specifier(self) -> str:
        return self.processing.specifier(self.shard, self.transforms)

    @property
    def commands(self) -> list[Command]:
        return self.processing.commands(self.shard, self.transforms)


def decode_shard(folder: Path, features: Features, model: Path, graph: Path, search: SearchOptions) -> list[str]:
    """Returns the utterances that got a lattice."""
    decoder = ["gmm-latgen-faster", *search.flags(), model, graph, "ark:-", "ark:-", f"ark,t:{folder}/words"]
    run(*features.commands, decoder, GZIP, stdout=folder / LATTICES)
    return list(read_table(folder / "words"))


def lattice_posteriors(lattices: list[Path], acwt: float) -> Command:
    return ["lattice-to-post", f"--acoustic-scale={acwt}", f"ark:{gunzipped(*lattices)}", "ark:-"]


def fmllr_from_lattices(
    folder: Path,
    features: Features,
    lattices: list[Path],
    posterior_model: Path,
    model: Path,
    silence: str,
    silence_weight: float,
    acwt: float,
) -> None:
    change = folder / ("change" if features.transforms else TRANSFORMS)
    run(
        lattice_posteriors(lattices, acwt),
        ["weight-silence-post", silence_weight, silence, model, "ark:-", "ark:-"],
        *fmllr_commands(features.shard, features.specifier, posterior_model, model, change),
    )
    if features.transforms:
        compose_speaker_transforms(change, features.transforms, folder / TRANSFORMS)


def join_lattices(folder: Path, lattices: list[Path]) -> None:
    run(["cat", *lattices], stdout=folder / LATTICES)  # gzip files may simply follow each other
