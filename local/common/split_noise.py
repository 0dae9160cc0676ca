"""Divide noise recordings into the pools train, dev, seen and unseen, so that no test noise is trained on.

Each file or subfolder is a kind of noise. Every third kind is kept for `unseen`; the others are cut 60:20:20 into
`train`, `dev` and `seen`. A folder that has these four subfolders is taken as it is.
"""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np

from steps_py.algorithms.arrays import Floats
from steps_py.cli.main import run_with_plain_errors
from steps_py.errors import UserError, require
from steps_py.files import write_atomically
from steps_py.jobs.record import stamp_digest
from steps_py.jobs.step import Output, open_step
from steps_py.kaldi.audio import Recording, resample, wav_bytes
from steps_py.kaldi.sources import list_audio
from steps_py.steps.frontend.noise_source import Noise, find_noises

POOLS = ("train", "dev", "seen", "unseen")
BORDERS = (0, 0.6, 0.8, 1)
RATE = 16000


def read_clip(path: Path) -> Floats:
    """ESC-10 pads its clips with digital silence, which is no noise."""
    with Recording(str(path)) as recording:
        samples = recording.read(0, recording.length)[0]
    audible = np.flatnonzero(np.abs(samples) > 1e-4)
    if not len(audible):
        raise UserError(f"{path} is silent. Remove it.")
    return resample(samples[audible[0] : audible[-1] + 1] / np.abs(samples).max() / 2, recording.rate, RATE)


def cut(noise: Noise) -> list[Floats]:
    """Whole clips if there are enough. In name order those of ESC-10 fall into its folds, which share no recording."""
    clips = [read_clip(path) for path in noise.files]
    if len(clips) >= 5:
        return [np.concatenate(clips[round(a * len(clips)) : round(b * len(clips))]) for a, b in pairwise(BORDERS)]
    samples = np.concatenate(clips)
    return [samples[round(a * len(samples)) : round(b * len(samples))] for a, b in pairwise(BORDERS)]


def split_noise(source: Path, out: Path) -> None:
    files = list_audio(require(source, "Give a folder of noise recordings."))
    inputs = {"noise": stamp_digest(files), "place": str(source.resolve())}
    with open_step("split_noise", Output(out, "train", POOLS, sources=[source]), {}, inputs) as step:
        if not step:
            return
        if all((source / pool).is_dir() for pool in POOLS):
            for pool in POOLS:
                (step.staging / pool).symlink_to((source / pool).resolve())
            return
        noises = find_noises(str(source))
        if len(noises) < 2:
            raise UserError(f"{source} has one kind of noise. Give at least two, so that one can stay unseen.")
        for number, noise in enumerate(noises):
            parts = cut(noise)
            pools = {"unseen": np.concatenate(parts)} if number % 3 == 1 else dict(zip(POOLS, parts, strict=False))
            for pool, samples in pools.items():
                write_atomically(step.staging / pool / f"{noise.name}.wav", wav_bytes(samples, RATE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    split_noise(**vars(parser.parse_args()))


if __name__ == "__main__":
    run_with_plain_errors(main)
