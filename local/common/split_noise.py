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
from steps_py.jobs.digests import Digest, recordings_digest
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import open_step
from steps_py.kaldi.audio import Recording, resample, wav_bytes
from steps_py.kaldi.sources import list_audio
from steps_py.steps.frontend.noise_source import find_noises

POOLS = ("train", "dev", "seen", "unseen")
BORDERS = (0, 0.6, 0.8, 1)  # of train, dev and seen
RATE = 16000


def read_clip(path: Path) -> Floats:
    """ESC-10 pads its clips with digital silence, which is no noise."""
    with Recording(str(path)) as recording:
        samples = recording.read(0, recording.length)[0]
    audible = np.flatnonzero(np.abs(samples) > 1e-4)
    if not len(audible):
        raise UserError(f"{path} is silent. Remove it.")
    trimmed = samples[audible[0] : audible[-1] + 1]
    return resample(trimmed / np.abs(samples).max() / 2, recording.rate, RATE)


def pool_slices(length: int) -> dict[str, slice]:
    borders = [round(share * length) for share in BORDERS]
    return {pool: slice(start, end) for pool, (start, end) in zip(POOLS[:3], pairwise(borders), strict=True)}


def cut(clips: list[Floats]) -> dict[str, Floats]:
    """Whole clips if there are enough. In name order those of ESC-10 fall into its folds, which share no recording."""
    if len(clips) >= 5:
        return {pool: np.concatenate(clips[part]) for pool, part in pool_slices(len(clips)).items()}
    samples = np.concatenate(clips)
    return {pool: samples[part] for pool, part in pool_slices(len(samples)).items()}


def split_noise(source: Path, out: Path) -> None:
    files = list_audio(require(source, "Give a folder of noise recordings."))
    contents = recordings_digest(files)
    names = [str(file.relative_to(source)) for file in files]  # they are the kinds of noise
    inputs = {"noise": Digest.of([names, contents], contents.in_version_1), "place": str(source.resolve())}
    with open_step("split_noise", StepOutput(out, "train", POOLS, sources=[source]), {}, inputs) as step:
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
            clips = [read_clip(path) for path in noise.files]
            stays_unseen = number % 3 == 1
            pools = {"unseen": np.concatenate(clips)} if stays_unseen else cut(clips)
            for pool, samples in pools.items():
                write_atomically(step.staging / pool / f"{noise.name}.wav", wav_bytes(samples, RATE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    split_noise(args.source, args.out)


if __name__ == "__main__":
    run_with_plain_errors(main)
