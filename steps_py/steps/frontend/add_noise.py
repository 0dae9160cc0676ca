"""add-noise: noisy copies of a data directory."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from steps_py.errors import UserError
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.datadir import DataDir
from steps_py.options import option
from steps_py.recognition.front_ends.front_end import FrontEnd
from steps_py.steps.frontend.conditions import ConditionOptions, assign_conditions, make_copies
from steps_py.steps.frontend.noise_source import Noise, find_noises

if TYPE_CHECKING:
    import numpy as np

    from steps_py.algorithms.arrays import Diagnostics, Excerpt, Floats


@dataclass(frozen=True)
class AddNoiseOptions(ConditionOptions):
    colour_db: float = option(0.0, "Give each copy of a speaker a microphone up to this far from flat.", low=0, high=40)
    channel: int | None = option(
        None, "Channel of multi-channel audio, from 0. The default is the one with speech.", low=0
    )


@dataclass(frozen=True)
class NoiseMixer(FrontEnd):
    name = "add-noise"

    noise: Noise
    snr: float
    snr_above_hz: float
    colour_db: float
    microphone: str  # seeds the colour, so that all utterances of a copy of a speaker share it
    seed: int

    def block_seconds(self, channels: int, rate: int) -> None:
        """The SNR is that of the whole utterance."""

    def process(self, excerpt: "Excerpt", rng: "np.random.Generator") -> "tuple[Floats, Diagnostics]":
        from steps_py.algorithms.arrays import seeded
        from steps_py.algorithms.noise import colour, noise_gain, power

        speech = excerpt.samples[0]
        rate = excerpt.rate
        span = slice(excerpt.start, excerpt.end)
        if self.colour_db:
            speech = colour(speech, rate, self.colour_db, seeded(self.microphone, self.seed))
        noise = self.noise.draw(len(speech), rate, self.reseeded(rng, self.seed))
        speech_power = power(speech[span], rate, self.snr_above_hz)
        noise_power = power(noise[span], rate, self.snr_above_hz)
        if not speech_power:
            raise UserError("it is silent, so it can have no SNR")
        if not noise_power:
            raise UserError("its noise is silent, so it can have no SNR")
        mixture = speech + noise_gain(speech_power, noise_power, self.snr) * noise
        return mixture, {"noise": self.noise.name, "snr_db": self.snr}


def add_noise(source: Path, out: Path, options: AddNoiseOptions, jobs: Jobs) -> None:
    data = DataDir(source)
    conditions = assign_conditions(data, find_noises(options.noise), options)
    mixers = []
    for condition in conditions:
        microphone = condition.prefix + condition.speaker
        mixers.append(
            NoiseMixer(
                condition.noise, condition.snr, options.snr_above_hz, options.colour_db, microphone, options.seed
            )
        )
    make_copies(data, out, conditions, mixers, vars(options), jobs, options.channel)
