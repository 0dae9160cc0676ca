"""Recover the noise of a multi-condition training set, by taking each noisy copy's clean original off it.

MULTI's utt2uniq names the originals, which it holds too. Writes one file for each value of utt2noise into OUT/train.
"""

import argparse
from pathlib import Path

import numpy as np

from local.common.standin import RATE, read_samples
from steps_py.algorithms.arrays import Floats
from steps_py.cli.main import run_with_plain_errors
from steps_py.errors import UserError
from steps_py.files import digest, write_atomically
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import open_step
from steps_py.kaldi.audio import wav_bytes
from steps_py.kaldi.audio_digests import AudioDigests
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.sources import read_sources, wav_name

# Mixtures that would have clipped were scaled down; all others hold the speech at its own level.
_SCALED_DOWN_PEAK = 0.98
_OUTPUT_LEVEL = 0.03


def find_copies(data: DataDir) -> dict[str, str]:
    """The clean original of each noisy copy, where the set has it."""
    if "utt2uniq" not in data:
        return {}
    return {key: original for key, original in data["utt2uniq"].items() if original != key and original in data.utt2spk}


def recover(multi: Path, out: Path) -> None:
    data = DataDir(multi)
    sources = {source.utterance: source for source in read_sources(data)}
    copies = find_copies(data)
    if not copies:
        raise UserError(f"{multi} has no noisy copies beside their originals to take noise from. Give --noise.")
    kinds = data["utt2noise"] if "utt2noise" in data else {}
    inputs = {"tables": digest([copies, kinds]), "audio": AudioDigests(sources.values()).of_all()}
    with open_step("recover_noise", StepOutput(out, "train", sources=[multi]), {}, inputs) as step:
        if not step:
            return
        pieces: dict[str, list[Floats]] = {}
        for key, original in copies.items():
            noisy = read_samples(sources[key])
            clean = read_samples(sources[original])
            if len(noisy) != len(clean) or np.abs(noisy).max() >= _SCALED_DOWN_PEAK:
                continue
            noise = noisy - clean
            if noise.any():
                pieces.setdefault(kinds.get(key, "noise"), []).append(noise / noise.std())
        for kind, parts in pieces.items():
            samples = _OUTPUT_LEVEL * np.concatenate(parts)
            write_atomically(step.staging / "train" / wav_name(kind), wav_bytes(samples, RATE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("multi", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    recover(args.multi, args.out)


if __name__ == "__main__":
    run_with_plain_errors(main)
