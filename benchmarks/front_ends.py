"""Time and peak memory of the steps that read audio or features, on one core: many utterances, and one long meeting."""

import argparse
import shlex
from pathlib import Path

import numpy as np
import soundfile
from measure import existing, new_folder, timed

from steps_py.console import print_table
from steps_py.files import write_atomically
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.sources import read_sources

ON_UTTERANCES = {
    "make-feats": "make-feats --use-energy=false data",
    "add-noise": "add-noise data noisy",
    **{f"denoise {m}": f"denoise --method {m} data {m}" for m in ("ess", "ss", "wiener", "logmmse")},
    **{f"compensate {m}": f"compensate --method {m} {{prior}} data {m}" for m in ("vps", "vts", "cdcn")},
}


def write_meeting(array: DataDir, folder: Path, minutes: float) -> None:
    """The array's recordings one after another, over and over."""
    files = [source.location for source in read_sources(array)]
    write_atomically(folder / "wav.scp", f"meeting {folder}/meeting.wav\n")
    write_atomically(folder / "utt2spk", "meeting meeting\n")
    first = soundfile.info(files[0])
    with soundfile.SoundFile(folder / "meeting.wav", "w", first.samplerate, first.channels) as meeting:
        while meeting.frames < minutes * 60 * first.samplerate:
            files = np.roll(files, -1)
            meeting.write(soundfile.read(files[0], dtype="int16")[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=existing, required=True, help="mono utterances")
    parser.add_argument("--prior", type=existing, required=True, help="of egs/census")
    parser.add_argument("--array", type=existing, required=True, help="multi-channel recordings")
    parser.add_argument("work", type=new_folder)
    args = parser.parse_args()
    timed(f"steps-py subset-data {shlex.quote(str(args.data))} data", args.work)
    seconds = sum(soundfile.info(path).duration for path in DataDir(args.data)["wav.scp"].values())
    cases = {name: (words.format(prior=shlex.quote(str(args.prior))), seconds) for name, words in ON_UTTERANCES.items()}
    for minutes in (6, 60):
        write_meeting(DataDir(args.array), args.work / f"meeting{minutes}", minutes)
        cases[f"beamform, one recording of {minutes} min"] = f"beamform meeting{minutes} mono{minutes}", 60 * minutes
    rows = []
    for name, (words, audio) in cases.items():
        cost = timed(f"steps-py {words} --nj 1", args.work, one_core=True)
        rows.append(
            [name, f"{audio / 60:.0f}", f"{cost.seconds:.1f}", f"{cost.seconds / audio:.4f}", f"{cost.peak_mb:.0f}"]
        )
    print_table(["", "audio min", "s", "real-time factor", "peak MB"], rows)


if __name__ == "__main__":
    main()
