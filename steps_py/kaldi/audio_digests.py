"""What the audio of utterances is, by content, so that any change of it is noticed."""

import hashlib
import os
import shlex
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from steps_py.files import digest
from steps_py.jobs.digests import Digest, times_digest
from steps_py.jobs.file_digests import file_digests
from steps_py.kaldi.pipe_files import PipeReader
from steps_py.kaldi.programs import search_path
from steps_py.kaldi.sources import CHANNEL_SEPARATOR, Source
from steps_py.kaldi.tables import archive_of

_PIPES_AT_ONCE = 4


@dataclass(frozen=True, slots=True)
class _Content:
    digest: str
    found: int  # how many files and outputs of commands it rests on


class AudioDigests:
    """A command is run only if its text does not show which files it reads."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self._sources = list(sources)
        locations = dict.fromkeys(chain.from_iterable(_parts(source) for source in self._sources))
        reader = PipeReader()
        files: dict[str, list[str]] = {}
        hiding = []
        for location in locations:
            if not location.endswith("|"):
                files[location] = [archive_of(location) if location[-1:].isdigit() else location]
                continue
            named = reader.files_of(location[:-1])
            files[location] = named.files
            if not named.is_complete:
                hiding.append(location)
        self.files = list(dict.fromkeys(chain.from_iterable(files.values())))

        by_path = dict(zip(self.files, file_digests(self.files), strict=True))
        outputs = _output_digests(hiding)
        self._contents = {}
        for location, paths in files.items():
            found = [outputs[location]] if location in outputs else [by_path[path] for path in paths]
            present = [one for one in found if one]
            # A plain file may move. What a command does, or where an archive is entered, is part of the audio.
            how = "" if paths == [location] else location
            self._contents[location] = _Content(f"{how} {' '.join(present)}", len(present))

    def of_all(self, other_files: Iterable[str | os.PathLike[str]] = ()) -> Digest:
        """The audio around the utterances counts too, and so do any other files that the step reads."""
        others = [os.fspath(path) for path in other_files]
        contexts = [source.context.split(None, 1)[-1] for source in self._sources if source.context]
        contents = [content.digest for content in self._contents.values()]
        return Digest.of(
            [contents, file_digests([*contexts, *others])],
            lambda: times_digest([*_files_in_version_1(self._contents), *others]),
        )

    def by_utterance(self) -> dict[str, tuple[str, int]]:
        """Each utterance's digest, and the number of files that were found for it."""
        digests = {}
        for source in self._sources:
            contents = [self._contents[part] for part in _parts(source)]
            text = f"{[content.digest for content in contents]} {source.start} {source.end} {source.channel}"
            digests[source.utterance] = digest(text.encode()), sum(content.found for content in contents)
        return digests


def _parts(source: Source) -> list[str]:
    return source.location.split(CHANNEL_SEPARATOR)


def _output_digests(pipes: list[str]) -> dict[str, str | None]:
    """Commands that dither never give the same output twice. Of those, only the files that they name can count."""
    if not pipes or _output_digest(pipes[0]) != _output_digest(pipes[0]):
        return {}
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_PIPES_AT_ONCE) as pool:
        return dict(zip(pipes, pool.map(_output_digest, pipes), strict=True))


def _output_digest(pipe: str) -> str | None:
    """None if the command gives nothing; whoever reads the audio says why."""
    with subprocess.Popen(
        ["bash", "-c", pipe[:-1]],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PATH": search_path()},
    ) as process:
        assert process.stdout
        hasher = hashlib.sha256()
        size = 0
        while block := process.stdout.read(1 << 18):
            hasher.update(block)
            size += len(block)
    return hasher.hexdigest() if size else None


def _files_in_version_1(locations: Iterable[str]) -> list[str]:
    """Records of version 1 took every word of a command that has a dot for a file."""
    files = []
    for location in locations:
        if not location.endswith("|"):
            files.append(archive_of(location))
            continue
        with suppress(ValueError):
            files += [word for word in shlex.split(location[:-1]) if "." in word.strip(".")]
    return list(dict.fromkeys(files))
