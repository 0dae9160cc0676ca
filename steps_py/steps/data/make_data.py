"""make-data: a data directory from a folder of audio and its transcripts."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from steps_py.console import say, warn
from steps_py.errors import UserError, require, some
from steps_py.files import read_text
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.sources import list_audio
from steps_py.options import option
from steps_py.steps.data.corpus import Utterance, write_corpus


@dataclass(frozen=True)
class MakeDataOptions:
    speaker: Literal["auto", "folder", "prefix", "none"] = option(
        "auto",
        "The speaker of a file is its first subfolder, its name up to the first - or _, or the file itself. "
        "auto means folder for files in subfolders, else none.",
    )
    sample_frequency: int | None = option(None, "Convert all audio to this rate, in Hz.", low=1000)


def make_data(audio_dir: Path, transcripts: Path | None, out: Path, options: MakeDataOptions, jobs: Jobs) -> None:
    root = require(audio_dir, "Give the folder that holds the audio.").absolute()
    files = [path for path in list_audio(root) if not path.is_relative_to(out.absolute() / "wav")]
    if not files:
        raise UserError(f"there are no audio files under {audio_dir}.")
    texts = _read_transcripts(transcripts, root, files) if transcripts else _read_side_files(files)
    if texts and (untranscribed := [str(path) for path in files if path not in texts]):
        raise UserError(f"there is no transcript for {some(untranscribed)}. Add them, or move the files away.")
    stems = Counter((_speaker(path, root, options), path.stem) for path in files)
    utterances = []
    for path in files:
        speaker = _speaker(path, root, options)
        name = path.stem if stems[speaker, path.stem] == 1 else str(path.relative_to(root))
        utterances.append(Utterance(speaker, name, path, texts.get(path)))
    write_corpus("make-data", utterances, out, jobs, options.sample_frequency)
    say(f"{out}: {len(files)} utterances of {len({utterance.speaker for utterance in utterances})} speakers")


def _speaker(path: Path, root: Path, options: MakeDataOptions) -> str:
    folders = path.relative_to(root).parts[:-1]
    if options.speaker == "prefix":
        return re.split(r"[-_]", path.stem)[0] or path.stem
    if options.speaker == "folder" or (options.speaker == "auto" and folders):
        return folders[0] if folders else root.name
    return "_".join([*folders, path.stem])


def _read_side_files(files: list[Path]) -> dict[Path, str]:
    beside = ((path, path.with_suffix(suffix)) for path in files for suffix in (".lab", ".txt"))
    return {path: read_text(text_file) for path, text_file in beside if text_file.is_file()}


def _read_transcripts(transcripts: Path, root: Path, files: list[Path]) -> dict[Path, str]:
    """Lines are a file's name or relative path, with or without extension, then white space and the words."""
    by_name: dict[str, set[Path]] = {}
    for path in files:
        relative = path.relative_to(root)
        for name in (path.stem, path.name, str(relative), str(relative.with_suffix("")), str(path)):
            by_name.setdefault(name, set()).add(path)
    by_folded_name = {name.casefold(): paths for name, paths in by_name.items()}
    texts: dict[Path, str] = {}
    unmatched = []
    for number, line in enumerate(read_text(require(transcripts, "Check the path.")).split("\n"), 1):
        if not line.strip():
            continue
        # A tab ends a name that has spaces in it.
        name, _, words = line.strip().partition("\t")
        if name not in by_name:
            name, words = [*line.split(None, 1), ""][:2]
        paths = by_name.get(name) or by_folded_name.get(name.casefold())
        if not paths:
            unmatched.append(name)
        elif len(paths) > 1:
            raise UserError(
                f"{transcripts}, line {number}: {name} could be {some(map(str, sorted(paths)))}. Give its path."
            )
        elif texts.setdefault(next(iter(paths)), words).split() != words.split():
            raise UserError(f"{transcripts}, line {number}: {name} already has another transcript. Keep one.")
    if not texts:
        raise UserError(
            f"no line of {transcripts} starts with the name of an audio file, such as `{files[0].stem} WORDS`."
        )
    if unmatched:
        warn(f"left out {some(unmatched)} of {transcripts}: no such audio under {root}")
    return texts
