"""Which files a command of wav.scp reads, as far as its text tells."""

import glob
import os
import re
import shlex
import stat
from dataclasses import dataclass

from steps_py.kaldi.tables import archive_of

# After these, the text no longer tells what is read: variables, other commands or folders, or files made on the way.
_HIDES_FILES = re.compile(r"[$`;{]|&&")
_REDIRECTED_OUTPUT = re.compile(r"\d?>+&?\s*[^\s|]+")
_BETWEEN_WORDS = re.compile(r"[\s|<()]+")
# As in if=a.wav, file:a.wav, concat:a.wav|b.wav and --noises='a.wav,b.wav'.
_WITHIN_A_WORD = re.compile(r"[=:,|]")
_NOT_AUDIO = (".sh", ".py", ".pl", ".txt", ".list", ".lst", ".scp", ".json", ".conf", ".tsv", ".csv")
_SMALLEST_AUDIO_BYTES = 400
_DEEPEST_QUOTES = 3


@dataclass(frozen=True)
class PipeFiles:
    files: list[str]
    is_complete: bool  # if not, only the command's output says what the audio is


class PipeReader:
    """Looks each word up once, since the commands of a corpus share most of theirs."""

    def __init__(self) -> None:
        self._named: dict[str, list[tuple[str, bool]]] = {}

    def files_of(self, command: str) -> PipeFiles:
        command = _REDIRECTED_OUTPUT.sub(" ", command)
        found = []
        for word in _words(command):
            found += self._files_in_word(word)
        expanded = os.path.expandvars(command)
        # Between single quotes such signs are part of a name, unless another shell is to run the text.
        unquoted = expanded if "-c '" in expanded else re.sub(r"'[^']*'", "", expanded)
        is_complete = any(may_be_audio for _, may_be_audio in found) and not _HIDES_FILES.search(unquoted)
        return PipeFiles(list(dict.fromkeys(path for path, _ in found)), is_complete)

    def _files_in_word(self, word: str, depth: int = 0) -> list[tuple[str, bool]]:
        if word not in self._named:
            self._named[word] = self._look_up(word, depth)
        return self._named[word]

    def _look_up(self, word: str, depth: int) -> list[tuple[str, bool]]:
        path = os.path.expanduser(os.path.expandvars(word))  # noqa: PTH111
        if found := _described([word]) or (archive_of(path) != word and _described([archive_of(path)])):
            return found
        if re.search(r"[*?[]", word) and (found := _described(sorted(glob.glob(path)))):  # noqa: PTH207
            return found
        if depth >= _DEEPEST_QUOTES:
            return []
        # The word may be a quoted command, or an option with a file in it.
        parts = [*_WITHIN_A_WORD.split(word, maxsplit=1), *_words(word)]
        within = []
        for part in parts:
            if part and part != word:
                within += self._files_in_word(part, depth + 1)
        return within


def _words(command: str) -> list[str]:
    if not re.search(r"""['"\\]""", command):  # shlex takes ten times as long
        return [word for word in _BETWEEN_WORDS.split(command) if word]
    reader = shlex.shlex(command, posix=True, punctuation_chars=True)
    reader.whitespace_split = True
    reader.commenters = ""
    try:
        return list(reader)
    except ValueError:  # the shell will say what is wrong with it
        return []


def _described(paths: list[str]) -> list[tuple[str, bool]]:
    """Those that are files, each with whether it may hold audio rather than a program or a list."""
    files = []
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116 - several times as fast on many files
        except (OSError, ValueError):
            continue
        if stat.S_ISREG(status.st_mode):
            is_program = bool(status.st_mode & stat.S_IXUSR) and "." not in path.rpartition("/")[2]
            is_other = is_program or path.lower().endswith(_NOT_AUDIO) or status.st_size < _SMALLEST_AUDIO_BYTES
            files.append((path, not is_other))
    return files
