"""An example's features as they would be at another speed, in another room and in another noise."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from steps_py.algorithms.arrays import Floats, seeded
from steps_py.algorithms.nnet import augment
from steps_py.algorithms.nnet.fbank import Fbank
from steps_py.algorithms.nnet.splicing import cross_fade
from steps_py.algorithms.noise import colour, noise_gain
from steps_py.errors import UserError
from steps_py.kaldi.audio import FULL_SCALE, Recording, resample
from steps_py.steps.frontend.noise_source import BROADBAND, Noise
from steps_py.steps.nnet.examples import Example, ExampleStore, Spliced, frames_of
from steps_py.steps.nnet.options import Augmentation
from steps_py.steps.nnet.plan import MICROPHONES

QUIET_SNR = 40.0
# Varying a noise costs more than mixing it in, so a pool of clips serves a run of batches.
_CLIPS, _CLIP_SECONDS = 64, 5


@dataclass(frozen=True)
class Heard:
    features: Tensor
    clean_features: Tensor | None = None
    noise: int = 0  # 0 for none, then the given noises, then the made-up ones
    channel: int = 0  # below 2 * MICROPHONES
    snr: float = QUIET_SNR


class Augmenter:
    def __init__(
        self,
        options: Augmentation,
        fbank: Fbank,
        noises: list[Noise],
        rooms: list[Path],
        store: ExampleStore,
        talkers: list[Example],
    ) -> None:
        self.options, self.fbank, self.noises, self.rooms = options, fbank, noises, rooms
        self.store, self.talkers, self.rate = store, talkers, fbank.sample_frequency
        self._banks = [fbank.bank(warp) for warp in np.linspace(-options.warp, options.warp, 15).tolist()]
        self._clip = lru_cache(maxsize=2 * _CLIPS)(self._make_clip)
        self._dither = seeded("dither").standard_normal(1 << 16, np.float32) / FULL_SCALE

    def hear(
        self, example: Spliced, frames: int, pool: tuple[int, ...], with_clean: bool, rng: np.random.Generator
    ) -> Heard:
        """The speed follows from `frames`. Calls with the same `pool` draw on the same clips of noise."""
        options, fbank = self.options, self.fbank
        pieces = [self.store.audio(one, one.first * fbank.hop, fbank.samples_for(one.frames)) for one in example]
        speech = cross_fade(pieces, fbank.size - fbank.hop)
        speech = augment.at_speed(speech, frames_of(example) / frames, fbank.samples_for(frames))
        speech = speech - speech.mean()
        if in_room := rng.random() < options.reverb_share:
            speech = augment.reverberate(speech, self._response(rng))
        if microphone := int(rng.integers(1, MICROPHONES)) * (rng.random() < options.microphone_share):
            speech = colour(speech, self.rate, 10, seeded("microphone", microphone))
        speech = speech * np.float32(2 ** rng.uniform(-1, 1)) + _stretch(self._dither, len(speech), rng)
        mixture, kind, snr = speech, 0, QUIET_SNR
        if self.noises and rng.random() >= options.clean_share:
            kind, clip = self._clip(pool, int(rng.integers(_CLIPS)))
            noise, snr = _stretch(clip, len(speech), rng), rng.uniform(min(options.snrs), max(options.snrs))
            if rng.random() < 0.3:
                _, other = self._clip(pool, int(rng.integers(_CLIPS)))
                share = float(rng.uniform(0, 0.5))
                noise = (1 - share) ** 0.5 * noise + share**0.5 * _stretch(other, len(speech), rng)
            mixture = speech + noise_gain(float(speech @ speech) / len(speech), 1, snr) * noise
        bank = self._banks[rng.integers(len(self._banks))]
        features = fbank.energies(torch.from_numpy(mixture), bank).log_()
        clean = fbank.energies(torch.from_numpy(speech), bank).log_() if with_clean else None
        return Heard(features, clean, kind, 2 * microphone + in_room, snr)

    def _make_clip(self, pool: tuple[int, ...], number: int) -> tuple[int, Floats]:
        rng, length = seeded("clip", pool, number), _CLIP_SECONDS * self.rate
        kinds = [*self.noises, *map(Noise, BROADBAND)]
        if rng.random() >= self.options.made_up_share:
            kind = int(rng.integers(len(self.noises)))
        else:
            kind = len(kinds) if rng.random() < 0.3 else int(rng.integers(len(self.noises), len(kinds)))
        noise = kinds[kind].draw(length, self.rate, rng) if kind < len(kinds) else self._babble(length, rng)
        return 1 + kind, augment.vary_noise(noise.astype(np.float32), self.rate, rng)

    def _babble(self, length: int, rng: np.random.Generator) -> Floats:
        total = np.zeros(length, np.float32)
        for _ in range(rng.integers(3, 9)):
            talker = self.talkers[rng.integers(len(self.talkers))]
            speech = self.store.audio(talker, talker.first * self.fbank.hop, length)
            total += _stretch(speech, length, rng) / (speech.std() + 1e-9)
        return total

    def _response(self, rng: np.random.Generator) -> Floats:
        if not self.rooms:
            return augment.synthetic_response(self.rate, rng)
        with Recording(str(self.rooms[rng.integers(len(self.rooms))])) as recording:
            channels = recording.read(0, min(recording.length, 2 * recording.rate))
        if not (response := channels[rng.integers(len(channels))]).any():
            raise UserError(f"the room response {recording.location} is silent; remove that file")
        return resample(response, recording.rate, self.rate)


def _stretch(samples: Floats, length: int, rng: np.random.Generator) -> Floats:
    """From a random place on, going round."""
    first = rng.integers(len(samples))
    return np.tile(samples, -(-(first + length) // len(samples)))[first : first + length]
