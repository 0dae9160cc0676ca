"""What the generators of stand-in corpora share."""

from dataclasses import dataclass
from pathlib import Path

from steps_py.algorithms.arrays import Floats
from steps_py.errors import UserError
from steps_py.kaldi.audio import Recording, resample
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.sources import Source, read_sources
from steps_py.kaldi.utterance_audio import UtteranceAudio

RATE = 16000


@dataclass(frozen=True)
class Spoken:
    source: Source
    text: str

    def samples(self) -> Floats:
        with Recording(self.source.location) as recording:
            audio = UtteranceAudio(self.source, recording)
            return resample(audio.read(0, audio.length)[audio.channel(None)], audio.rate, RATE)


def read_speakers(directory: Path) -> dict[str, list[Spoken]]:
    data = DataDir(directory)
    sources, text = {source.utterance: source for source in read_sources(data)}, data.need("text")
    return {speaker: [Spoken(sources[key], text[key]) for key in keys] for speaker, keys in data.speakers.items()}


def require_empty(out: Path) -> None:
    if out.exists() and any(out.iterdir()):
        raise UserError(f"{out} is not empty. Give a new directory.")
