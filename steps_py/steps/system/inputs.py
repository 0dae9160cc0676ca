"""What transcribe is given, as the tables of data directories."""

from collections.abc import Sequence
from pathlib import Path

from steps_py.errors import UserError, require
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.sources import CONTEXT_TABLE, list_audio
from steps_py.kaldi.tables import Table


def tables_of_inputs(inputs: Sequence[Path], ignore_speakers: bool) -> list[dict[str, Table]]:
    """One data directory's tables for each that is given, and one for all loose files."""
    groups, files = [], dict[str, str]()
    for path in inputs:
        if (require(path, "Give audio files, folders of them, or data directories.") / "utt2spk").exists():
            data = DataDir(path)
            groups.append(
                {name: data[name] for name in ("wav.scp", "segments", "utt2spk", CONTEXT_TABLE) if name in data}
            )
            if ignore_speakers:
                groups[-1]["utt2spk"] = {key: key for key in data.utterances}
            continue
        if not (found := list_audio(path) if path.is_dir() else [path]):
            raise UserError(f"there are no audio files under {path}.")
        for file in found:
            key = "_".join(
                str(file.relative_to(path) if path.is_dir() else Path(file.name)).removesuffix(file.suffix).split()
            )
            if files.setdefault(key, location := str(file.absolute())) != location or location.endswith("|"):
                raise UserError(f"{file} cannot have the id {key}. Rename it, or transcribe it on its own.")
    return [*groups, {"wav.scp": files, "utt2spk": {key: key for key in files}}] if files else groups
