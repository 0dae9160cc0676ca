"""Speech as it would sound in another room, through another microphone and in noise. Waveforms go in and come out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from steps_py.algorithms.arrays import Floats, seeded
from steps_py.algorithms.nnet.augment import looped_stretch, reverberate, synthetic_response, vary_noise
from steps_py.algorithms.noise import colour, noise_gain
from steps_py.errors import UserError
from steps_py.kaldi.audio import FULL_SCALE, Recording, resample
from steps_py.steps.frontend.noise_source import BROADBAND, Noise
from steps_py.steps.training.options import WaveformAugmentation

QUIET_SNR = 40.0  # stands for no noise, in dB
_MICROPHONES = 8  # the first is flat
CHANNELS = 2 * _MICROPHONES  # each without and with a room
_MICROPHONE_RANGE_DB = 10
_TWO_NOISES_SHARE = 0.3
_BABBLE_SHARE = 0.3  # of the made-up noises
# Varying a noise costs more than mixing it in, so a pool of clips serves a run of batches.
_CLIPS_IN_A_POOL = 64
_CLIP_SECONDS = 5


def count_noise_kinds(noises: list[Noise]) -> int:
    """The kinds are numbered in this order: no noise, the given ones, the generated ones, babble."""
    return 1 + len(noises) + len(BROADBAND) + 1


@dataclass(frozen=True)
class AppliedCondition:
    """What was done to the speech."""

    noise_kind: int = 0
    channel: int = 0  # below CHANNELS
    snr: float = QUIET_SNR


@dataclass(frozen=True)
class AugmentedAudio:
    mixture: Floats
    speech: Floats  # as it is in the mixture, with the room and the microphone
    condition: AppliedCondition


class Augmenter:
    def __init__(
        self,
        options: WaveformAugmentation,
        rate: int,
        noises: list[Noise],
        rooms: list[Path],
        draw_speech: Callable[[int, np.random.Generator], Floats],
    ) -> None:
        """`draw_speech(length, rng)` gives up to that many samples of some talker, from which babble is made."""
        self.options = options
        self.rate = rate
        self.noises = noises
        self.rooms = rooms
        self.draw_speech = draw_speech
        self._clip = lru_cache(maxsize=2 * _CLIPS_IN_A_POOL)(self._make_clip)
        self._dither = seeded("dither").standard_normal(2**16, np.float32) / FULL_SCALE

    def __call__(self, speech: Floats, pool: tuple[int, ...], rng: np.random.Generator) -> AugmentedAudio:
        """Length and timing are kept, so labels still hold. Calls with the same `pool` draw on the same noise clips."""
        speech, channel = self._through_channel(speech - speech.mean(), rng)
        gain = np.float32(2 ** rng.uniform(-1, 1))
        speech = speech * gain + looped_stretch(self._dither, len(speech), rng)
        if not self.noises or rng.random() < self.options.clean_share:
            return AugmentedAudio(speech, speech, AppliedCondition(channel=channel))

        kind, noise = self._draw_noise(len(speech), pool, rng)
        snr = rng.uniform(min(self.options.snrs), max(self.options.snrs))
        if rng.random() < _TWO_NOISES_SHARE:
            noise = self._with_second_noise(noise, pool, rng)
        speech_power = float(speech @ speech) / len(speech)
        mixture = speech + noise_gain(speech_power, 1, snr) * noise
        return AugmentedAudio(mixture, speech, AppliedCondition(kind, channel, snr))

    def _through_channel(self, speech: Floats, rng: np.random.Generator) -> tuple[Floats, int]:
        channel = 0
        if rng.random() < self.options.reverb_share:
            speech = reverberate(speech, self._room_response(rng))
            channel = 1
        microphone = int(rng.integers(1, _MICROPHONES))
        if rng.random() < self.options.microphone_share:
            speech = colour(speech, self.rate, _MICROPHONE_RANGE_DB, seeded("microphone", microphone))
            channel += 2 * microphone
        return speech, channel

    def _room_response(self, rng: np.random.Generator) -> Floats:
        if not self.rooms:
            return synthetic_response(self.rate, rng)
        path = self.rooms[rng.integers(len(self.rooms))]
        with Recording(str(path)) as recording:
            channels = recording.read(0, min(recording.length, 2 * recording.rate))
        response = channels[rng.integers(len(channels))]
        if not response.any():
            raise UserError(f"the room response {path} is silent; remove that file")
        return resample(response, recording.rate, self.rate)

    def _draw_noise(self, length: int, pool: tuple[int, ...], rng: np.random.Generator) -> tuple[int, Floats]:
        kind, clip = self._clip(pool, int(rng.integers(_CLIPS_IN_A_POOL)))
        return kind, looped_stretch(clip, length, rng)

    def _with_second_noise(self, noise: Floats, pool: tuple[int, ...], rng: np.random.Generator) -> Floats:
        """The second one has up to half of the power, which stays 1."""
        _, clip = self._clip(pool, int(rng.integers(_CLIPS_IN_A_POOL)))
        share = float(rng.uniform(0, 0.5))
        second = looped_stretch(clip, len(noise), rng)
        return np.asarray((1 - share) ** 0.5 * noise + share**0.5 * second)

    def _make_clip(self, pool: tuple[int, ...], number: int) -> tuple[int, Floats]:
        """A noise of unit power, and its kind."""
        rng = seeded("clip", pool, number)
        length = _CLIP_SECONDS * self.rate
        sources = self.noises + [Noise(name) for name in BROADBAND]
        if rng.random() >= self.options.made_up_share:
            index = int(rng.integers(len(self.noises)))
            noise = sources[index].draw(length, self.rate, rng)
        elif rng.random() >= _BABBLE_SHARE:
            index = int(rng.integers(len(self.noises), len(sources)))
            noise = sources[index].draw(length, self.rate, rng)
        else:
            index = len(sources)
            noise = self._babble(length, rng)
        return 1 + index, vary_noise(noise.astype(np.float32), self.rate, rng)

    def _babble(self, length: int, rng: np.random.Generator) -> Floats:
        """Three to eight talkers, equally loud."""
        total = np.zeros(length, np.float32)
        for _ in range(rng.integers(3, 9)):
            speech = self.draw_speech(length, rng)
            total += looped_stretch(speech, length, rng) / (speech.std() + 1e-9)
        return total
