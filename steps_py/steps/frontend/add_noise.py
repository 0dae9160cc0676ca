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
    microphone: str
    seed: int

    def block_seconds(self, channels: int, rate: int) -> None:
        """The SNR is that of the whole utterance."""

    def process(self, excerpt: "Excerpt", rng: "np.random.Generator") -> "tuple[Floats, Diagnostics]":
        from steps_py.algorithms.arrays import seeded
        from steps_py.algorithms.noise import colour, noise_gain, power

        speech, rate, span = excerpt.samples[0], excerpt.rate, slice(excerpt.start, excerpt.end)
        if self.colour_db:
            speech = colour(speech, rate, self.colour_db, seeded(self.microphone, self.seed))
        noise = self.noise.draw(len(speech), rate, self.reseeded(rng, self.seed))
        speech_power, noise_power = (power(signal[span], rate, self.snr_above_hz) for signal in (speech, noise))
        if not speech_power or not noise_power:
            raise UserError(f"{'its noise' if speech_power else 'it'} is silent, so it can have no SNR")
        mixture = speech + noise_gain(speech_power, noise_power, self.snr) * noise
        return mixture, {"noise": self.noise.name, "snr_db": self.snr}


def add_noise(source: Path, out: Path, options: AddNoiseOptions, jobs: Jobs) -> None:
    data = DataDir(source)
    conditions = assign_conditions(data, find_noises(options.noise), options)
    mixers = [
        NoiseMixer(c.noise, c.snr, options.snr_above_hz, options.colour_db, c.prefix + c.speaker, options.seed)
        for c in conditions
    ]
    make_copies(data, out, conditions, mixers, vars(options), jobs, options.channel)
