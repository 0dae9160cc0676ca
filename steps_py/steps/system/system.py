"""A packed system, loaded once, for programs and for transcribe."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import Any

from steps_py.console import warn_all
from steps_py.errors import UserError, some
from steps_py.jobs.task import report_progress
from steps_py.kaldi.audio import Recording
from steps_py.kaldi.file_names import location_of
from steps_py.kaldi.sources import CHANNEL_SEPARATOR, UNCLEAR_CHANNEL_NOTE, Source
from steps_py.kaldi.split import even_parts
from steps_py.kaldi.utterance_audio import ChannelFiles, UtteranceAudio
from steps_py.recognition.recogniser import Recogniser, Transcription
from steps_py.recognition.timed_word import Word
from steps_py.steps.system.audio_inputs import sort_inputs
from steps_py.steps.system.description import read_system
from steps_py.steps.system.inputs import Item, items_of_directory, recording_of_array
from steps_py.steps.system.outcome import Transcripts

# Every array has this name where one is needed, so that the same samples always give the same words.
_ARRAY = "array"


class System:
    """A directory that `pack` wrote. It stays loaded until it is closed, and several threads may use it at once."""

    def __init__(self, directory: str | os.PathLike[str], device: str = "auto", channel: int | None = None) -> None:
        self.directory = Path(directory).absolute()
        self.channel = channel
        self._recogniser = Recogniser(read_system(self.directory), device)
        self._routes = list(self._recogniser.routes.values())
        if channel is not None and all(route.takes_all_channels for route in self._routes):
            raise UserError(f"{directory} begins with a beamformer, which takes all channels. Leave out --channel.")

    def recognise(self, samples: Any, rate: int) -> list[Word]:
        """The words in an array, shaped (time,), (channels, time) or (time, channels)."""
        audio = UtteranceAudio(Source(_ARRAY, "the array"), recording_of_array(samples, rate))
        transcription = Transcription(self._recogniser, self.channel)
        try:
            transcription.add(_ARRAY, audio, {"utt2spk": _ARRAY})
        except UserError as error:
            raise UserError(f"the array cannot be used: {error}") from None
        return transcription.finish()[_ARRAY]

    def transcribe(self, *inputs: Any, rate: int | None = None, ignore_speakers: bool = False) -> dict[str, str]:
        """The words by id. See `timed_words`."""
        timed = self.timed_words(*inputs, rate=rate, ignore_speakers=ignore_speakers)
        return {key: " ".join(word.text for word in words) for key, words in timed.items()}

    def timed_words(
        self, *inputs: Any, rate: int | None = None, ignore_speakers: bool = False
    ) -> dict[str, list[Word]]:
        """An input is an audio file, whose name is its id, a folder of them, or a data directory.

        It may also be a pair (samples, rate), or samples at `rate`. Its id is then its position, counted from 0.
        """
        paths = [Path(one) for one in inputs if isinstance(one, str | os.PathLike)]
        directories, files, problems = sort_inputs(paths)
        transcripts = self.transcribe_share(
            directories, {key: location_of(path) for key, path in files.items()}, ignore_speakers
        )
        transcripts.problems[:0] = problems
        for position, one in enumerate(inputs):
            if not isinstance(one, str | os.PathLike):
                samples, own_rate = one if isinstance(one, tuple) and len(one) == 2 else (one, rate)
                transcripts.add(Transcripts({str(position): self.recognise(samples, own_rate)}))  # type: ignore[arg-type]
        warn_all(transcripts.warnings)
        return transcripts.complete_words()

    def transcribe_share(
        self,
        directories: Sequence[Path],
        files: Mapping[str, str],
        ignore_speakers: bool,
        job: int = 0,
        jobs: int = 1,
    ) -> Transcripts:
        """One job's share of data directories, and of audio locations by id. Speakers are not divided."""
        pools = self._pools(directories, files, ignore_speakers)
        shares = even_parts(pools, jobs)
        items = [item for pool in shares[job] for item in pool] if job < len(shares) else []
        transcripts = Transcripts()
        for _, of_one_input in groupby(items, lambda item: item.group):
            transcripts.add(self._transcribe_items(list(of_one_input)))
        return transcripts

    def _pools(self, directories: Sequence[Path], files: Mapping[str, str], ignore_speakers: bool) -> list[list[Item]]:
        as_array = any(route.takes_all_channels for route in self._routes)
        items: list[Item] = []
        for group, path in enumerate(directories):
            items += items_of_directory(path, group, self._recogniser.labels, ignore_speakers, as_array)
        for key, location in sorted(files.items()):
            items.append(Item(Source(key, location), {"utt2spk": key}, len(directories), is_loose_file=True))

        seen: set[str] = set()
        pools: dict[tuple[int, str], list[Item]] = {}
        for item in sorted(items, key=lambda item: (item.group, item.labels["utt2spk"])):
            if item.source.utterance in seen:
                raise UserError(f"several inputs have the id {item.source.utterance}. Transcribe them one by one.")
            seen.add(item.source.utterance)
            pools.setdefault((item.group, self._recogniser.pool_of(item.labels)), []).append(item)
        return list(pools.values())

    def _transcribe_items(self, items: list[Item]) -> Transcripts:
        transcription = Transcription(self._recogniser, self.channel)
        transcripts = Transcripts()
        unclear = []
        # A recording is opened once for all its utterances that follow each other.
        for _, of_one_recording in groupby(items, lambda item: item.source.location):
            with ExitStack() as stack:
                recording = None
                for item in of_one_recording:
                    key = item.source.utterance
                    transcription.make_room_for(item.labels)
                    try:
                        recording = recording or _open(item, stack, transcripts.warnings)
                        audio = UtteranceAudio(item.source, recording)
                        transcription.add(key, audio, item.labels)
                        if any(route.has_to_guess_channel(audio, self.channel) for route in self._routes):
                            unclear.append(key)
                    except UserError as error:
                        names_its_file = recording is None and item.is_loose_file
                        transcripts.problems.append(str(error) if names_its_file else f"{key}: {error}")
                    report_progress(key)
        transcripts.words = transcription.finish()
        if unclear:
            transcripts.warnings.append(f"{UNCLEAR_CHANNEL_NOTE}: {some(unclear, 3)}")
        return transcripts

    def close(self) -> None:
        """End Kaldi's programs. That also happens when the system is no longer referred to."""
        self._recogniser.close()

    def __enter__(self) -> "System":
        return self

    def __exit__(self, *details: object) -> None:
        self.close()


def _open(item: Item, stack: ExitStack, warnings: list[str]) -> Recording | ChannelFiles:
    """Of a loose file that is cut short, what is left is taken."""
    locations = item.source.location.split(CHANNEL_SEPARATOR)
    files = [stack.enter_context(Recording(location, salvage=item.is_loose_file)) for location in locations]
    warnings += [f"{file.name} {file.damage}; what is there was taken" for file in files if file.damage]
    return ChannelFiles(files) if len(files) > 1 else files[0]
