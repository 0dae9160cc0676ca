"""validate-data: is this a directory that Kaldi's scripts and ours can both rely on?"""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from steps_py.console import say, warn
from steps_py.errors import UserError, some
from steps_py.files import read_text
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.datadir import LARGE, DataDir, check_speaker_order, scope_by_name
from steps_py.kaldi.sources import parse_segment, read_sources
from steps_py.kaldi.stored_features import check_features_fit_audio, check_statistics_fit_speakers
from steps_py.options import option, unless
from steps_py.steps.data.warps import HIGHEST_WARP, LOWEST_WARP

# Kaldi's own tables must be complete. Others are the user's business.
KALDI_TABLES = (
    *("utt2spk", "text", "segments", "wav.scp", "feats.scp", "cmvn.scp", "vad.scp", "utt2dur", "utt2num_frames"),
    *("utt2uniq", "utt2lang", "utt2warp", "spk2gender", "spk2warp", "reco2dur", "reco2file_and_channel"),
)
# Above this many utterances the audio is opened only on request.
OPENED_UNASKED = 5000


@dataclass(frozen=True)
class ValidateOptions:
    no_text: bool = option(False, "Do not require transcripts.")
    no_wav: bool = option(False, "Do not require wav.scp, and open no audio.")
    no_feats: bool = option(False, "Do not check that any features still belong to the audio.")
    check_audio: bool = option(
        False, f"Read the audio even of pipes, or of over {OPENED_UNASKED} utterances.", needs=[unless("no_wav")]
    )


def validate_data(path: Path, options: ValidateOptions, jobs: Jobs) -> None:
    data = DataDir(path)
    required = ["spk2utt"]
    if not options.no_text:
        required.append("text")
    if not options.no_wav or "segments" in data:
        required.append("wav.scp")
    problems = [f"{path / name} is missing." for name in required if name not in data]
    fix = f"`steps-py fix-data {path}`"
    in_step = _tables_in_step(data)
    for name in (*KALDI_TABLES, "spk2utt"):
        if name not in data:
            continue
        try:
            if name not in in_step:
                problems += [f"{path / name}: {problem} Run {fix}." for problem in _layout_problems(data, name)]
            problems += [f"{path / name}: {problem}" for problem in _value_problems(data, name)]
        except UserError as error:
            problems.append(str(error))
    if problems:
        raise UserError(some(dict.fromkeys(problems), 12, "\n"))
    if "feats.scp" in data and not options.no_feats:
        if not options.no_wav:
            check_features_fit_audio(data)
        check_statistics_fit_speakers(data)
    opened = "wav.scp" in data and not options.no_wav and (options.check_audio or _is_quick_to_open(data))
    if opened:
        from steps_py.steps.data.check_audio import find_bad_audio

        if bad := find_bad_audio(read_sources(data), jobs):
            lines = some((f"utterance {key}: {cause}" for key, cause in bad.items()), 12, "\n")
            raise UserError(f"{lines}\nRepair the audio, or drop these with `steps-py fix-data --check-audio {path}`.")
    if len(data.speakers) == 1:
        warn(f"{path} has one speaker, so all of it is normalised and adapted together")
    audio = "" if opened else "; its audio was not opened (--check-audio)"
    say(f"{path} is valid: {len(data.utterances)} utterances, {len(data.speakers)} speakers{audio}")


def _is_quick_to_open(data: DataDir) -> bool:
    if len(data.utterances) > OPENED_UNASKED:
        return False
    return not any(location.endswith("|") for location in data["wav.scp"].values())


def _tables_in_step(data: DataDir) -> set[str]:
    """In a large directory, the tables that can be seen to be well laid out without parsing them."""
    if (count := len(data.utterances)) < LARGE:
        return set()
    from steps_py.kaldi.line_index import LineSelection

    selection = LineSelection(range(count), data.utterances, count)
    names = [name for name in KALDI_TABLES if name in data and _expected_keys(data, name) is data.utterances]
    return {name for name in names if selection.lines_of(data.path / name) is not None}


def _layout_problems(data: DataDir, name: str) -> Iterator[str]:
    """What fix-data can mend."""
    raw = (data.path / name).read_bytes()
    table = data[name]
    if b"\r" in raw or raw.startswith(b"\xef\xbb\xbf"):
        yield "Kaldi cannot read its Windows line ends or byte order mark."
    elif raw.count(b"\n") != len(table) or not raw.endswith(b"\n"):
        yield "it has blank or repeated lines, or lacks the final newline."
    keys = list(table)
    expected = _expected_keys(data, name)
    if keys != expected:
        if disorder := next(((a, b) for a, b in pairwise(keys) if a > b), None):
            yield f"it is not sorted: {disorder[1]} comes after {disorder[0]}."
        if missing := [key for key in expected if key not in table]:
            yield f"it lacks {some(missing)}."
        if spare := sorted(set(keys).difference(expected)):
            yield f"it has {some(spare)}, to which utt2spk does not lead."
    elif name == "spk2utt" and (wrong := [key for key in keys if table[key].split() != data.speakers[key]]):
        yield f"it disagrees with utt2spk on {some(wrong)}."


def _expected_keys(data: DataDir, name: str) -> list[str]:
    if scope_by_name(name) == "speaker":
        return sorted(data.speakers)
    if scope_by_name(name) == "recording" and "segments" in data:
        return sorted(data.recordings(data.utt2spk))
    return data.utterances


def _number_within(low: float, high: float) -> Callable[[str], bool]:
    def check(value: str) -> bool:
        try:
            return low < float(value) < high
        except ValueError:
            return False

    return check


_WARP_RULE = (_number_within(LOWEST_WARP, HIGHEST_WARP), f"a number between {LOWEST_WARP} and {HIGHEST_WARP}")
_RULES: dict[str, tuple[Callable[[str], object], str]] = {
    "wav.scp": (lambda value: value and value[0] != "~", "a path that does not start with ~, or a command"),
    "utt2dur": (_number_within(0, math.inf), "a positive number of seconds"),
    "reco2dur": (_number_within(0, math.inf), "a positive number of seconds"),
    "utt2num_frames": (re.compile(r"0*[1-9][0-9]*").fullmatch, "a positive whole number"),
    "utt2warp": _WARP_RULE,
    "spk2warp": _WARP_RULE,
    "spk2gender": (lambda value: value in ("m", "f"), "m or f"),
    "reco2file_and_channel": (re.compile(r"\S+\s+[AB1]").fullmatch, "a file name and A or B"),
}
_FORBIDDEN_IN_TEXT = re.compile(r"[^\S \t\n]|[\x00-\x08\x0e-\x1f\x7f-\x9f]|(?<!\S)(?:<s>|</s>|#0)(?!\S)")


def _value_problems(data: DataDir, name: str) -> Iterator[str]:
    if name == "utt2spk":
        if data.columns[1] != sorted(data.columns[1]):
            check_speaker_order(data.utt2spk, data.path)
    elif name == "segments":
        for key in data[name]:
            parse_segment(data, key)
    elif name == "text":
        text = read_text(data.path / name)
        plain = text.replace("\n", " ").isprintable() and not any(word in text for word in ("<s>", "</s>", "#0"))
        if not plain and (match := _FORBIDDEN_IN_TEXT.search(text)):
            line = text.count("\n", 0, match.start())
            key = "".join(text.split("\n")[line].split()[:1])
            yield f"line {line + 1} ({key}) has {match[0]!r}, which Kaldi does not allow. Remove it."
    elif name in _RULES:
        table = data[name]
        holds, wanted = _RULES[name]
        if not all(map(holds, table.values())):
            yield f"the value of {some(key for key in table if not holds(table[key]))} must be {wanted}. Correct it."
