"""The ways that audio takes through front ends, on to the features of a chain and of its inputs."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from steps_py.kaldi.utterance_audio import UtteranceAudio
from steps_py.recognition.features.extraction import Extractor
from steps_py.recognition.front_ends.stage import FrontEndStage
from steps_py.recognition.loading import Loader


@dataclass
class Route:
    front_ends: list[FrontEndStage]
    trained_channel: int | None  # the one that the first step on the way was told to take
    extractors: list[Extractor] = field(default_factory=list)

    @property
    def takes_all_channels(self) -> bool:
        return bool(self.front_ends) and self.front_ends[0].front_end.multichannel

    def channel_for(self, audio: UtteranceAudio, asked: int | None) -> int | None:
        """What the user asks for comes first. Audio with a single channel needs no choice."""
        if asked is not None or audio.recording.channels == 1:
            return asked
        return self.trained_channel

    def has_to_guess_channel(self, audio: UtteranceAudio, asked: int | None) -> bool:
        return not self.takes_all_channels and audio.is_channel_unclear(self.channel_for(audio, asked))

    @contextmanager
    def follow(self, audio: UtteranceAudio, asked: int | None) -> Iterator[tuple[UtteranceAudio, int]]:
        """The audio at the end of the route, and the channel of it that has the result."""
        channel = self.channel_for(audio, asked)
        with ExitStack() as stack:
            for stage in self.front_ends:
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="steps-py.")))
                source, recording = stage.apply(audio, channel, folder)
                audio = UtteranceAudio(source, stack.enter_context(recording))
                channel = None
            yield audio, audio.channel(channel)


def find_routes(loader: Loader) -> dict[str, Route]:
    """By the names under which the extractors look for their clips."""
    routes: dict[str, Route] = {}
    for chain in loader.chains.values():
        for name, source in zip(chain.routes, chain.sources, strict=True):
            if not isinstance(source, Extractor):
                continue
            if name not in routes:
                entries = chain.description.audio
                first_stage = entries[0] if entries else source.entry
                channel = first_stage.options.get("channel")
                front_ends = [loader.stage(entry, FrontEndStage) for entry in entries]
                routes[name] = Route(front_ends, None if channel == -1 else channel)  # Kaldi's -1 names no channel
            routes[name].extractors.append(source)
    return routes
