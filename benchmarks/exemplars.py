"""The exemplar solver beside plain multiplicative updates: processor time on one core, SDR and objective.

With --write, the plain solver's output for all of NOISY goes to a data directory instead, to be decoded.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import soundfile
import torch
from measure import ROOT, existing

from steps_py.algorithms.arrays import Excerpt
from steps_py.algorithms.exemplars.enhance import enhance
from steps_py.algorithms.exemplars.settings import ExemplarOptions
from steps_py.algorithms.exemplars.solver import solve
from steps_py.console import print_table
from steps_py.files import write_atomically
from steps_py.kaldi.audio import wav_bytes
from steps_py.kaldi.datadir import DataDir, format_data_dir
from steps_py.kaldi.exemplar_files import load_dictionary
from steps_py.kaldi.split import evenly_spaced

sys.path.append(str(ROOT / "tests"))
from plain_exemplars import plain_solver

EVERY_WINDOW = ExemplarOptions(window_hop=1)


def read(path: str) -> Excerpt:
    samples, rate = soundfile.read(path, dtype="float32")
    return Excerpt(samples[None], rate, 0, len(samples))


def compare(directory: Path, noisy: DataDir, clean: DataDir, seconds: float, plain) -> None:
    dictionary, _ = load_dictionary(directory)
    durations = [soundfile.info(path).duration for path in noisy["wav.scp"].values()]
    keys = evenly_spaced(noisy.utterances, round(seconds / np.mean(durations)))
    excerpts = [read(noisy["wav.scp"][key]) for key in keys]
    references = [read(clean["wav.scp"][noisy["utt2uniq"][key]]).samples[0] for key in keys]
    audio_seconds = sum(excerpt.end / excerpt.rate for excerpt in excerpts)
    cases = [("default", ExemplarOptions(), solve)]
    if plain:
        cases.append(("plain", EVERY_WINDOW, plain))
    rows = []
    for name, options, solver in cases:
        started = time.process_time()
        outputs, diagnostics = zip(*(enhance(one, dictionary, options, solver) for one in excerpts), strict=True)
        rtf = (time.process_time() - started) / audio_seconds
        sdrs = [
            np.sum(speech**2) / np.sum((speech - out) ** 2) for speech, out in zip(references, outputs, strict=True)
        ]
        objective = np.mean([row["objective"] for row in diagnostics])
        rows.append([name, f"{rtf:.3f}", f"{np.mean(10 * np.log10(sdrs)):.2f}", f"{objective:.4f}"])
    print_table([f"{dictionary.space}, {audio_seconds:.0f} s", "real-time factor", "SDR dB", "objective"], rows)


def write_plain(directory: Path, noisy: DataDir, out: Path, plain) -> None:
    """Several runs may share the work: an empty file claims an utterance."""
    files = {key: out.absolute() / f"{key}.wav" for key in noisy.utterances}
    for key, file in files.items():
        if not file.exists():
            write_atomically(file, b"")
            excerpt = read(noisy["wav.scp"][key])
            output, _ = enhance(excerpt, load_dictionary(directory)[0], EVERY_WINDOW, plain)
            write_atomically(file, wav_bytes(output, excerpt.rate))
    tables = noisy.subset(noisy.utterances, ["utt2spk", "text", "utt2uniq"])
    for name, text in format_data_dir(tables | {"wav.scp": {key: str(file) for key, file in files.items()}}).items():
        write_atomically(out / name, text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--bfloat16", action="store_true", help="for the plain solver's products")
    parser.add_argument("--skip-plain", action="store_true")
    parser.add_argument("--write", type=Path)
    parser.add_argument("dictionary", type=existing)
    parser.add_argument("noisy", type=existing, help="a data directory with utt2uniq")
    parser.add_argument("clean", type=existing)
    args = parser.parse_args()
    torch.set_num_threads(1)
    plain = plain_solver(dtype=torch.bfloat16 if args.bfloat16 else torch.float32)
    if args.write:
        write_plain(args.dictionary, DataDir(args.noisy), args.write, plain)
    else:
        compare(
            args.dictionary, DataDir(args.noisy), DataDir(args.clean), args.seconds, None if args.skip_plain else plain
        )


if __name__ == "__main__":
    main()
