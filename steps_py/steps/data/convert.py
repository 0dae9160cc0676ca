"""The task that checks a corpus's audio and copies what Kaldi could not read."""

from pathlib import Path

import numpy as np

from steps_py.files import write_atomically
from steps_py.kaldi.audio import resample, wav_bytes
from steps_py.kaldi.sources import Source, wav_name
from steps_py.kaldi.utterance_audio import UtteranceAudio, map_utterances


def convert_audio(folder: Path, sources: list[Source], rate: int | None) -> dict[str, tuple[float, str | None]]:
    """Each utterance's duration and, if it needed one, the name of its copy."""

    def convert(position: int, audio: UtteranceAudio) -> tuple[str, tuple[float, str | None]]:
        key, new_rate = audio.source.utterance, rate or audio.rate
        if audio.recording.is_plain_wav and new_rate == audio.rate:
            return key, (audio.length / audio.rate, None)
        samples = resample(audio.read(0, audio.length), audio.rate, new_rate)
        name = f"wav/{wav_name(key)}"
        write_atomically(folder / name, wav_bytes(samples / max(1, np.abs(samples).max(initial=0)), new_rate))
        return key, (samples.shape[1] / new_rate, name)

    return dict(map_utterances(sources, convert, "Replace these files, or move them away."))
