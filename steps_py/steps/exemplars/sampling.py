"""Tasks that choose windows of audio and cut exemplars from them, a block of audio at a time."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from steps_py.algorithms.arrays import Floats, seeded
from steps_py.algorithms.exemplars.spaces import exemplar_stft, input_frames, windows
from steps_py.kaldi.audio import resample
from steps_py.kaldi.sources import Source
from steps_py.kaldi.utterance_audio import UtteranceAudio, map_utterances
from steps_py.rounding import divide_up
from steps_py.steps.exemplars.options import DictionaryOptions

INPUTS = "inputs"
OUTPUTS = "outputs"
SPACING = 2  # frames between candidates
_BLOCK_SECONDS = 15
# Once normalised, the pauses of clean speech would pass for speech and let noise through.
_SPEECH_RANGE_DB = 25


@dataclass(frozen=True, order=True)
class Window:
    number: float  # drawn at random; the lowest are taken
    source: int  # position among the task's sources
    block: int
    frame: int  # the first one, within the block


def rate_of(folder: Path, source: Source) -> int:
    return map_utterances([source], lambda _, audio: audio.rate)[0]


def _block(audio: UtteranceAudio, block: int, rate: int) -> Floats:
    size = _BLOCK_SECONDS * audio.rate
    first = block * size
    last = min(first + size, audio.length)
    return resample(audio.read(first, last)[audio.channel(None)], audio.rate, rate)


def draw_windows(
    folder: Path, sources: list[Source], is_speech: bool, count: int, options: DictionaryOptions, rate: int
) -> list[Window]:
    """The `count` usable windows with the lowest random numbers."""
    hop = exemplar_stft(rate).hop
    best: list[Window] = []
    limit = 1.0  # no window with a higher number can still be among the lowest

    def draw(position: int, audio: UtteranceAudio) -> None:
        nonlocal best, limit
        for block in range(divide_up(audio.length, _BLOCK_SECONDS * audio.rate)):
            samples = _block(audio, block, rate)
            if len(samples) < options.frames * hop:
                continue
            powers = _window_powers(samples, hop, options.frames)
            numbers = seeded(options.seed, audio.source.utterance, block).random(len(powers))
            least_power = powers.max() * 10 ** (-_SPEECH_RANGE_DB / 10) if is_speech else 0.0
            for index in np.flatnonzero((powers > least_power) & (numbers < limit)).tolist():
                best.append(Window(float(numbers[index]), position, block, index * SPACING))
            # Sorting only now and then bounds both the time and the memory.
            if len(best) > 2 * count:
                best = sorted(best, key=lambda window: window.number)[:count]
                limit = best[-1].number

    map_utterances(sources, draw)
    return sorted(best, key=lambda window: window.number)[:count]


def _window_powers(samples: Floats, hop: int, frames: int) -> Floats:
    """The power of each candidate window."""
    whole_frames = len(samples) // hop
    frame_powers = samples[: whole_frames * hop].reshape(whole_frames, hop).var(axis=1)
    powers: Floats = windows(frame_powers[:, None], frames).sum(axis=1)
    return powers[::SPACING]


def cut_windows(
    folder: Path, sources: list[Source], chosen: list[Window], options: DictionaryOptions, rate: int
) -> None:
    """Append each window's atoms to INPUTS and OUTPUTS, as rows of 32-bit floats in the order of the audio."""
    wanted: dict[int, dict[int, list[int]]] = {}  # the first frames of the windows, by source and block
    for window in sorted(chosen, key=lambda window: (window.source, window.block, window.frame)):
        wanted.setdefault(window.source, {}).setdefault(window.block, []).append(window.frame)
    blocks = list(wanted.values())
    with (folder / INPUTS).open("wb") as inputs, (folder / OUTPUTS).open("wb") as outputs:

        def cut(position: int, audio: UtteranceAudio) -> None:
            for block, starts in blocks[position].items():
                samples = _block(audio, block, rate)
                magnitudes = np.abs(exemplar_stft(rate).analyse(samples))
                features = input_frames(options.space, samples, magnitudes, rate)
                inputs.write(windows(features, options.frames)[starts].astype(np.float32).tobytes())
                if options.space != "dft":
                    outputs.write(windows(magnitudes, options.frames)[starts].astype(np.float32).tobytes())

        map_utterances([sources[position] for position in wanted], cut)
