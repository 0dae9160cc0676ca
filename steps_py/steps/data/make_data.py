"""make-data: a data directory from a folder of audio and its transcripts."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from steps_py.console import say, warn
from steps_py.errors import UserError, require, some
from steps_py.files import read_text
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import read_record
from steps_py.kaldi.audio_folder import AudioFolder, count_files, scan_audio_folder
from steps_py.kaldi.audio_limits import HIGHEST_RATE, LOWEST_RATE
from steps_py.options import option
from steps_py.steps.data.corpus import Utterance, write_corpus
from steps_py.steps.data.transcript_matching import RecordingNames, find_side_files, match_transcripts
from steps_py.text.transcripts import TranscriptFile, read_transcripts


@dataclass(frozen=True)
class MakeDataOptions:
    speaker: Literal["auto", "folder", "prefix", "none"] = option(
        "auto",
        "The speaker of a file is its first subfolder, its name up to the first - or _, or the file itself. "
        "auto means the transcripts' speaker column, else folder for files in subfolders, else none.",
    )
    sample_frequency: int | None = option(
        None, "Convert all audio to this rate, in Hz.", low=LOWEST_RATE, high=HIGHEST_RATE
    )
    normalise: bool = option(False, "Write the transcripts in capitals and without punctuation, not as they are.")
    language: str | None = option(None, "With --normalise: a code such as tr. By default the letters tell.")


def make_data(audio_dir: Path, transcripts: Path | None, out: Path, options: MakeDataOptions, jobs: Jobs) -> None:
    if options.language and not options.normalise:
        raise UserError("--language has no effect without --normalise. Leave it out.")
    if transcripts and transcripts.is_dir():
        raise UserError(f"{transcripts} is a folder. Give one file of transcripts, or put each beside its recording.")
    root = require(audio_dir, "Give the folder that holds the audio.").absolute()
    folder = _scan_without_output(root, out)
    side_files = {} if transcripts else find_side_files(folder.recordings, folder.other_files)
    text_files = [transcripts.absolute()] if transcripts else list(side_files.values())
    folder.warn_of_skipped(expected=set(text_files))
    if not folder.recordings:
        raise UserError("\n  ".join([f"there are no audio files under {audio_dir}.", *folder.unreadable]))

    if transcripts:
        names = RecordingNames(root, folder.recordings)
        listed = read_transcripts(transcripts, lambda name: bool(names.find(name)))
        texts, speakers = _match_transcripts(transcripts, listed, names)
    else:
        listed = TranscriptFile([])
        texts = {path: read_text(side_file) for path, side_file in side_files.items()}
        speakers = {}
    if options.normalise:
        texts = _normalised(texts, options.language)
    utterances = _utterances(root, folder.recordings, texts, speakers, options)
    left_out = list(folder.unreadable)
    if texts and (untranscribed := [path for path in folder.recordings if path not in texts]):
        notice = count_files(untranscribed, "that there is no transcript for")
        if listed.lists_a_subset:
            warn(f"left out {notice}")
        else:
            left_out.append(notice)
        utterances = [utterance for utterance in utterances if utterance.audio in texts]
    # The transcripts have been read, so the output's own `text` may be given as them: it then moves to .backup/.
    text_files = [path for path in text_files if path.resolve() != out.resolve() / "text"]
    write_corpus("make-data", utterances, out, jobs, options.sample_frequency, text_files, left_out)
    say(f"{out}: {len(utterances)} utterances of {len({utterance.speaker for utterance in utterances})} speakers")


def _scan_without_output(root: Path, out: Path) -> AudioFolder:
    """The output may lie among the audio. Its copies and tables are then no part of the corpus."""
    folder = scan_audio_folder(root)
    record = read_record(out)
    if record and out.resolve().is_relative_to(root.resolve()):
        inner = root / out.resolve().relative_to(root.resolve())
        # Records of version 1 name the folder of the copies, but not each file in it.
        written = {inner / name for name in record.contents or record.files}
        folder.recordings = [path for path in folder.recordings if written.isdisjoint([path, path.parent])]
        if inner != root:
            folder.other_files = [path for path in folder.other_files if not path.is_relative_to(inner)]
    return folder


def _utterances(
    root: Path, files: list[Path], texts: dict[Path, str], listed_speakers: dict[Path, str], options: MakeDataOptions
) -> list[Utterance]:
    speakers = {path: _speaker(path, root, options) for path in files}
    if options.speaker == "auto":
        speakers |= listed_speakers
    stem_counts = Counter((speaker, path.stem) for path, speaker in speakers.items())
    utterances = []
    for path, speaker in speakers.items():
        name = path.stem if stem_counts[speaker, path.stem] == 1 else str(path.relative_to(root))
        utterances.append(Utterance(speaker, name, path, texts.get(path)))
    return utterances


def _speaker(path: Path, root: Path, options: MakeDataOptions) -> str:
    folders = path.relative_to(root).parts[:-1]
    if options.speaker == "prefix":
        return unicodedata.normalize("NFC", re.split(r"[-_]", path.stem)[0] or path.stem)
    if options.speaker == "folder" or (options.speaker == "auto" and folders):
        return folders[0] if folders else root.name
    return "/".join([*folders, path.stem])


def _match_transcripts(
    path: Path, listed: TranscriptFile, names: RecordingNames
) -> tuple[dict[Path, str], dict[Path, str]]:
    """Each recording's words, and its speaker where the file gives one."""
    texts, unmatched = match_transcripts(path, ((row.line, row.name, row.text) for row in listed.transcripts), names)
    if unmatched:
        warn(f"left out {len(unmatched)} line(s) of {path} with no audio under {names.root}: {some(unmatched)}")
    speakers: dict[Path, str] = {}
    for row in listed.transcripts:
        if row.speaker:
            speakers |= dict.fromkeys(names.find(row.name), row.speaker)
    return texts, speakers


def _normalised(texts: dict[Path, str], language: str | None) -> dict[Path, str]:
    from steps_py.text.normaliser import normalise

    sentences = normalise(list(texts.values()), language=language)
    return {path: " ".join(words) for path, words in zip(texts, sentences, strict=True)}
