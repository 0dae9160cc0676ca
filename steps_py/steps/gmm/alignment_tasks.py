"""Tasks that prepare one shard's features, graphs and alignments."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from steps_py.errors import UserError, some
from steps_py.files import format_lines, write_atomically
from steps_py.kaldi.fmllr import compose_speaker_transforms, fmllr_commands
from steps_py.kaldi.lang import Lang
from steps_py.kaldi.processing import Processing, by_speaker
from steps_py.kaldi.programs import GZIP, Command, flags, gunzipped, output_of, reading, run, task_log_text
from steps_py.kaldi.tables import read_scp, read_table, write_table
from steps_py.options import option
from steps_py.rounding import divide_up

FEATURES = "feats.ark"
ALIGNMENTS = "ali.ark"
GRAPHS = "fsts.gz"
TRANSFORMS = "trans"
WRITE_ALIGNMENTS = f"ark,scp:{ALIGNMENTS},ali.scp"


@dataclass(frozen=True)
class AlignOptions:
    beam: float = option(10.0, "Alignment beam.", low=0.1)
    retry_beam: float = option(40.0, "Wider beam for utterances that the first fails on.", low=0)
    boost_silence: float = option(1.0, "Factor on the likelihood of silence when aligning.", low=0.01)
    careful: bool = option(False, "Fail on utterances whose transcript ends before the speech does.")


@dataclass(frozen=True)
class Aligner:
    model: Path
    silence: str
    options: AlignOptions

    def command(self) -> list[str]:
        """All but the graphs, the features and the output."""
        options = self.options
        model = str(self.model)
        if options.boost_silence != 1:
            model = reading(["gmm-boost-silence", f"--boost={options.boost_silence}", self.silence, model, "-"])
        # Kaldi refuses a second beam that is no wider than the first, and takes 0 for none.
        retry_beam = options.retry_beam if options.retry_beam > options.beam else 0
        settings = flags(beam=options.beam, retry_beam=retry_beam, careful=options.careful)
        scales = flags(transition_scale=1.0, acoustic_scale=0.1, self_loop_scale=0.1)
        return ["gmm-align-compiled", *settings, *scales, model]


def sorted_archive(path: Path) -> str:
    return f"ark,s,cs:{path}"


def store_features(folder: Path, shard: Path, processing: Processing) -> None:
    """Every later pass reads this file, rather than computing the features again."""
    run(*processing.commands(shard), stdout=folder / FEATURES)


def compile_graphs(folder: Path, shard: Path, lang_dir: Path, tree: Path, model: Path) -> None:
    lang = Lang(lang_dir)
    options = flags(read_disambig_syms=lang.file("phones/disambig.int"))
    command = ["compile-train-graphs", *options, tree, model, lang.file("L.fst"), f"ark:{shard}/text", "ark:-"]
    run(command, GZIP, stdout=folder / GRAPHS)


@contextmanager
def tolerating_no_alignment() -> Iterator[None]:
    """Kaldi fails if it aligns nothing, which is no more than bad luck for a small shard."""
    try:
        yield
    except UserError as error:
        if "exited with status 1\n" not in str(error) or "ERROR" in task_log_text():
            raise
        print(error)


def align_shard(folder: Path, features: Path, graphs: Path, aligner: Aligner | None) -> list[str]:
    """Return the utterances that were aligned. Without an aligner, frames are shared equally among states."""
    files = [f"ark:{gunzipped(graphs)}", sorted_archive(features), WRITE_ALIGNMENTS]
    program = aligner.command() if aligner else ["align-equal-compiled"]
    with tolerating_no_alignment():
        run([*program, *files], cwd=folder)
    return list(read_table(folder / "ali.scp"))


def index_alignments(folder: Path, archives: list[Path], transforms: list[Path]) -> None:
    """Make another directory's alignments readable by key, whatever its number of jobs."""
    run(["gzip", "-dc", *archives], ["copy-int-vector", "ark:-", WRITE_ALIGNMENTS], cwd=folder)
    if transforms:
        index_transforms(folder, transforms)


def index_transforms(folder: Path, files: list[Path]) -> list[str]:
    """Returns their speakers."""
    run(["cat", *files], ["copy-matrix", "ark:-", f"ark,scp:{TRANSFORMS},trans.scp"], cwd=folder)
    return list(read_table(folder / "trans.scp"))


def apply_transforms(folder: Path, shard: Path, features: Path, indexed: Path) -> bool:
    """Apply the shard's share of indexed speaker transforms, if none is missing."""
    entries = read_scp(indexed.with_name("trans.scp"), indexed.parent)
    speakers = read_table(shard / "spk2utt")
    if not speakers.keys() <= entries.keys():
        return False
    selected = write_table(folder / "trans.scp", {speaker: entries[speaker] for speaker in speakers})
    run(["copy-matrix", f"scp:{selected}", f"ark:{folder / TRANSFORMS}"])
    run(by_speaker(shard, folder / TRANSFORMS, f"ark:{features}"), stdout=folder / FEATURES)
    return True


def transform_features(folder: Path, matrix: Path, features: Path) -> None:
    run(["transform-feats", matrix, f"ark:{features}", f"ark:{folder / FEATURES}"])


def select_alignments(folder: Path, shard: Path, index: Path, source_name: Path, subsampling: int) -> list[str]:
    """Copy out the shard's alignments, having checked that they fit its features."""
    frames = {}
    for line in output_of(["feat-to-len", f"scp:{shard}/feats.scp", "ark,t:-"]).decode().splitlines():
        key, count = line.split()
        frames[key] = divide_up(int(count), subsampling)
    entries = {key: entry for key, entry in read_scp(index / "ali.scp", index).items() if key in frames}
    with (index / ALIGNMENTS).open("rb") as archive:
        unfit = [key for key, entry in entries.items() if _alignment_length(archive, entry) != frames[key]]
    if unfit:
        raise UserError(
            f"the alignments in {source_name} have other lengths than the features of {some(unfit)}. Align again."
        )
    (folder / ALIGNMENTS).touch()
    if entries:
        selected = write_table(folder / "ali.scp", entries)
        run(["copy-int-vector", f"scp:{selected}", f"ark:{folder / ALIGNMENTS}"])
    return list(entries)


def _alignment_length(archive: BinaryIO, scp_entry: str) -> int:
    """An alignment starts with two bytes that say binary, one for the size of an integer, and four for its length."""
    offset = int(scp_entry.rpartition(":")[2])
    return int.from_bytes(os.pread(archive.fileno(), 4, offset + 3), "little")


def convert_alignments(folder: Path, alignments: Path, old_model: Path, model: Path, tree: Path) -> None:
    (folder / ALIGNMENTS).touch()
    if alignments.stat().st_size:
        run(["convert-ali", old_model, model, tree, f"ark:{alignments}", f"ark:{folder / ALIGNMENTS}"])


def compress_alignments(folder: Path, alignments: Path) -> None:
    run([*GZIP, "-c", alignments], stdout=folder / "ali.gz")


def alignment_posteriors(alignments: Path, model: Path, silence: str, silence_weight: float = 0.0) -> list[Command]:
    return [
        ["ali-to-post", f"ark:{alignments}", "ark:-"],
        ["weight-silence-post", silence_weight, silence, model, "ark:-", "ark:-"],
    ]


def update_fmllr(
    folder: Path,
    shard: Path,
    features: Path,
    alignments: Path,
    posterior_model: Path,
    model: Path,
    silence: str,
    previous: Path | None,
) -> None:
    """Estimate transforms of `features`, which `previous` has already been applied to, and apply them."""
    change = folder / ("change" if previous else TRANSFORMS)
    if alignments.stat().st_size:
        estimate = fmllr_commands(shard, sorted_archive(features), posterior_model, model, change)
        run(*alignment_posteriors(alignments, model, silence), *estimate)
    else:
        # Nothing was aligned to estimate from, yet later programs need a transform for every speaker.
        _write_identity_transforms(change, shard, feature_dimension(features))
    if previous:
        compose_speaker_transforms(change, previous, folder / TRANSFORMS)
    run(by_speaker(shard, change, f"ark:{features}"), stdout=folder / FEATURES)


def feature_dimension(features: Path) -> int:
    return int(output_of(["feat-to-dim", f"ark:{features}", "-"]))


def _write_identity_transforms(path: Path, shard: Path, dimension: int) -> None:
    rows = []
    for position in range(dimension):
        row = [0] * (dimension + 1)  # the last column is the offset
        row[position] = 1
        rows.append(row)
    matrix = f"[\n{format_lines(rows)}]"
    speakers = read_table(shard / "spk2utt")
    write_atomically(path, format_lines([speaker, matrix] for speaker in speakers))
