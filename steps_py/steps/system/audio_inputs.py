"""The audio files that a user names, directly or by their folders, and the id of each."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from steps_py.kaldi.audio_folder import scan_audio_folder
from steps_py.kaldi.file_names import distinct_ids, readable
from steps_py.steps.data.transcript_matching import find_side_files


def sort_inputs(inputs: Sequence[Path]) -> tuple[list[Path], dict[str, Path], list[str]]:
    """The data directories, the audio files by id, and a line for each input that cannot be read."""
    directories = [path for path in inputs if (path / "utt2spk").exists()]
    files, problems = find_recordings([path for path in inputs if path not in directories])
    return directories, files, problems


def find_recordings(inputs: Sequence[Path]) -> tuple[dict[str, Path], list[str]]:
    """The files by id, and a line for each input or file that cannot be read.

    An id is the file's name, or its path within the folder that was given, without the extension. Files that would
    share one go by their whole path as given.
    """
    short_names: dict[Path, str] = {}
    problems = []
    for path in inputs:
        if path.is_dir():
            folder = scan_audio_folder(path)
            folder.warn_of_skipped(expected=set(find_side_files(folder.recordings, folder.other_files).values()))
            problems += folder.unreadable
            if not folder.recordings:
                problems.append(f"there are no audio files under {readable(path)}")
            for file in folder.recordings:
                short_names.setdefault(file, str(file.relative_to(path)).removesuffix(file.suffix))
        elif path.exists():
            short_names.setdefault(path, path.stem)
        else:
            problems.append(f"{readable(path)} is missing")

    # One file may have been named in two ways, or by a link. In reversed order, its first name is the one that stays.
    files = {path.resolve(): path for path in reversed(short_names)}.values()
    counts = Counter(_as_id(short_names[path]) for path in files)
    proposed = {}
    for path in files:
        key = _as_id(short_names[path])
        proposed[str(path)] = key if counts[key] == 1 else _as_id(str(path))
    return {key: Path(name) for name, key in distinct_ids(proposed).items()}, problems


def _as_id(name: str) -> str:
    return readable("_".join(name.split())) or "_"
