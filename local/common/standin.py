"""What the generators of stand-in corpora share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from steps_py.algorithms.arrays import Floats
from steps_py.errors import UserError
from steps_py.jobs import record
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import open_step
from steps_py.kaldi.audio import Recording, resample
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.sources import Source, read_sources
from steps_py.kaldi.utterance_audio import UtteranceAudio

RATE = 16000


@dataclass(frozen=True)
class SourceUtterance:
    """An utterance of the corpus that a stand-in is made from."""

    source: Source
    text: str


def read_samples(source: Source) -> Floats:
    """One channel, at RATE."""
    with Recording(source.location) as recording:
        audio = UtteranceAudio(source, recording)
        samples = audio.read(0, audio.length)[audio.channel(None)]
        return resample(samples, audio.rate, RATE)


def read_speakers(directory: Path) -> list[list[SourceUtterance]]:
    """The utterances of each speaker of a data directory."""
    data = DataDir(directory)
    text = data.need("text")
    sources = {source.utterance: source for source in read_sources(data)}
    speakers = []
    for keys in data.speakers.values():
        speakers.append([SourceUtterance(sources[key], text[key]) for key in keys])
    return speakers


@contextmanager
def new_corpus(out: Path, top_folder: str) -> Iterator[Path]:
    """Yield a folder to fill. It becomes `out`/`top_folder` only once it is whole."""
    # An interrupted run leaves nothing but the folder of records.
    if out.exists() and any(path.name != record.FOLDER for path in out.iterdir()):
        raise UserError(f"{out} is not empty. Give a new directory.")
    with open_step("standin", StepOutput(out, top_folder), {}, {}) as step:
        assert step, "an empty directory cannot be up to date"
        yield step.staging / top_folder
