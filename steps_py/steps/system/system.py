"""A packed system, loaded once, for programs and for transcribe."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, groupby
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
from steps_py.steps.system.outcome import Transcripts, refuse_repeated_ids

# Every array has this name where one is needed, so that the same samples always give the same words.
_ARRAY = "array"


class System:
    """A directory that `pack` wrote. It stays loaded until it is closed, and several threads may use it at once."""

    def __init__(self, directory: str | os.PathLike[str], device: str = "auto", channel: int | None = None) -> None:
        self.directory = Path(directory).absolute()
        self.device = device
        self.channel = channel
        self._recogniser = Recogniser(read_system(self.directory), device)
        self._routes = list(self._recogniser.routes.values())
        if channel is not None and all(route.takes_all_channels for route in self._routes):
            raise UserError(f"{directory} begins with a beamformer, which takes all channels. Leave out --channel.")

    def recognise(self, samples: Any, rate: int) -> list[Word]:
        """The words in an array, shaped (time,), (channels, time) or (time, channels)."""
        audio = UtteranceAudio(Source(_ARRAY, "the array"), recording_of_array(samples, rate))
        with Transcription(self._recogniser, self.channel) as transcription:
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
        locations = {key: location_of(path) for key, path in files.items()}
        transcripts = Transcripts(problems=problems)
        transcripts.add(self.transcribe_share(directories, locations, ignore_speakers))
        for position, one in enumerate(inputs):
            if not isinstance(one, str | os.PathLike):
                transcripts.add(self._transcribe_array(str(position), one, rate))
        warn_all(transcripts.warnings)
        transcripts.require_complete()
        return transcripts.sorted_words()

    def _transcribe_array(self, key: str, samples: Any, rate: Any) -> Transcripts:
        if isinstance(samples, tuple) and len(samples) == 2:
            samples, rate = samples
        try:
            return Transcripts({key: self.recognise(samples, rate)})
        except UserError as error:
            return Transcripts(problems=[f"{key}: {error}"])

    def transcribe_share(
        self,
        directories: Sequence[Path],
        files: Mapping[str, str],
        ignore_speakers: bool,
        job: int = 0,
        jobs: int = 1,
    ) -> Transcripts:
        """One job's share of data directories, and of audio locations by id. Speakers are not divided."""
        shares = even_parts(self._pools(self._items(directories, files, ignore_speakers)), jobs)
        transcripts = Transcripts()
        if job >= len(shares):
            return transcripts
        for _, of_one_input in groupby(chain.from_iterable(shares[job]), lambda item: item.input_number):
            transcripts.add(self._transcribe_items(list(of_one_input)))
        return transcripts

    def _items(self, directories: Sequence[Path], files: Mapping[str, str], ignore_speakers: bool) -> list[Item]:
        all_channels = any(route.takes_all_channels for route in self._routes)
        items: list[Item] = []
        for number, path in enumerate(directories):
            items += items_of_directory(path, number, self._recogniser.labels, ignore_speakers, all_channels)
        # All loose files count as one more input, in which each is a speaker of its own.
        for key, location in sorted(files.items()):
            items.append(Item(Source(key, location), {"utt2spk": key}, len(directories), is_loose_file=True))

        counts = Counter(item.source.utterance for item in items)
        refuse_repeated_ids([key for key, count in counts.items() if count > 1])
        return items

    def _pools(self, items: list[Item]) -> list[list[Item]]:
        """A pool is what the system adapts to as a whole, usually one speaker's utterances."""
        pools: dict[tuple[int, str], list[Item]] = {}
        for item in sorted(items, key=lambda item: (item.input_number, item.labels["utt2spk"])):
            pools.setdefault((item.input_number, self._recogniser.pool_of(item.labels)), []).append(item)
        return list(pools.values())

    def _transcribe_items(self, items: list[Item]) -> Transcripts:
        transcripts = Transcripts()
        with_unclear_channel = []
        with Transcription(self._recogniser, self.channel) as transcription:
            for _, of_one_recording in groupby(items, lambda item: item.source.location):
                with_unclear_channel += self._add_recording(list(of_one_recording), transcription, transcripts)
            transcripts.words = transcription.finish()
        if with_unclear_channel:
            transcripts.warnings.append(f"{UNCLEAR_CHANNEL_NOTE}: {some(with_unclear_channel, 3)}")
        return transcripts

    def _add_recording(self, items: list[Item], transcription: Transcription, transcripts: Transcripts) -> list[str]:
        """Open a recording once for all these utterances of it. Return those whose channel had to be guessed."""
        with_unclear_channel = []
        with ExitStack() as stack:
            recording = None
            for item in items:
                key = item.source.utterance
                transcription.make_room_for(item.labels)
                try:
                    recording = recording or _open(item, stack, transcripts.warnings)
                    audio = UtteranceAudio(item.source, recording)
                    transcription.add(key, audio, item.labels)
                    if any(route.has_to_guess_channel(audio, self.channel) for route in self._routes):
                        with_unclear_channel.append(key)
                except UserError as error:
                    names_its_file = recording is None and item.is_loose_file
                    transcripts.problems.append(str(error) if names_its_file else f"{key}: {error}")
                report_progress(key)
        return with_unclear_channel

    def __reduce__(self) -> tuple[type["System"], tuple[Path, str, int | None]]:
        """Running programs cannot be pickled, so a system that is sent to another process is loaded there anew."""
        return type(self), (self.directory, self.device, self.channel)

    def close(self) -> None:
        """End Kaldi's programs. Dropping the system does so too, and a later call starts them again."""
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
