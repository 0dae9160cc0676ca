"""Beamformers beside BeamformIt and pb_bss: word errors of one recogniser, and whole commands on one core.

The array sets have one six-channel recording for each utterance, whose lead-in `segments` skips.
"""

import argparse
import shlex
import sys
from functools import partial
from pathlib import Path

import soundfile
from measure import ROOT, Cost, existing, new_folder, timed

from steps_py.console import print_table
from steps_py.files import write_atomically
from steps_py.kaldi.datadir import DataDir, format_data_dir
from steps_py.kaldi.sources import read_sources
from steps_py.steps.scoring import result

OURS = {
    "channel 5": "--microphones 5",
    "delay-sum": "--method delay-sum",
    "srp-mvdr": "--method srp-mvdr",
    "gev": "--method gev",
    "mask-mvdr": "",
    "mask-mvdr, no lead-in": "",
    "mask-mvdr, WPE": "--wpe",
}


def quoted(path: Path) -> str:
    return shlex.quote(str(path))


def peer_folder(data: DataDir, out: Path) -> dict[str, Path]:
    """The tables of a data directory, and where its audio must go."""
    files = {key: out / f"{key}.wav" for key in data.utterances}
    tables = {name: data[name] for name in ("utt2spk", "text", "utt2uniq")}
    for name, text in format_data_dir(tables | {"wav.scp": {key: str(path) for key, path in files.items()}}).items():
        write_atomically(out / name, text)
    return files


def run_ours(name: str, data: DataDir, out: Path) -> Cost:
    source = data.path
    if "no lead-in" in name:
        source = out.with_name(f"{out.name}_cut")
        files = peer_folder(data, source)
        for one in read_sources(data):
            samples, rate = soundfile.read(one.location, dtype="int16")
            soundfile.write(files[one.utterance], samples[round(one.start * rate) :], rate)
    return timed(f"steps-py beamform --nj 1 {OURS[name]} {quoted(source)} {quoted(out)}", out.parent, one_core=True)


def run_pb_bss(python: str, data: DataDir, out: Path) -> Cost:
    files = peer_folder(data, out)
    write_atomically(
        out / "list", "".join(f"{s.location}\t{files[s.utterance]}\t{s.start}\n" for s in read_sources(data))
    )
    return timed(f"{python} {quoted(ROOT / 'benchmarks/peer_pb_bss.py')} list", out, one_core=True)


def run_beamformit(program: Path, config: Path, data: DataDir, out: Path) -> Cost:
    """On channels 1, 3, 4, 5 and 6, as Kaldi's recipe runs it. Channel 5 stands in where it crashes."""
    lines = []
    peer_folder(data, out)
    for one in read_sources(data):
        samples, rate = soundfile.read(one.location, dtype="int16")
        names = {channel: f"{one.utterance}.CH{channel}.wav" for channel in (1, 3, 4, 5, 6)}
        for channel, name in names.items():
            soundfile.write(out / name, samples[round(one.start * rate) :, channel - 1], rate)
        lines.append(f"{one.utterance} {' '.join(names.values())}\n")
    write_atomically(out / "channels", "".join(lines))
    call = f'{quoted(program)} -s "$key" -c channels --config_file {quoted(config)} --source_dir . --result_dir .'
    return timed(f'while read -r key _; do {call} || cp "$key.CH5.wav" "$key.wav"; done <channels', out, one_core=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dev", type=existing, required=True, help="array data that chooses the weights")
    parser.add_argument("--test", type=existing, required=True)
    parser.add_argument("--model", type=existing, required=True, action="append", help="a model directory with graph/")
    parser.add_argument("--pb-bss", metavar="PYTHON", help="a Python command that can import pb_bss")
    parser.add_argument("--beamformit", type=existing, nargs=2, metavar=("PROGRAM", "CONFIG"))
    parser.add_argument("--only", nargs="*", default=list(OURS), choices=OURS, help="which of ours")
    parser.add_argument("work", type=new_folder)
    args = parser.parse_args()
    runners = {name: partial(run_ours, name) for name in args.only}
    if args.pb_bss:
        runners["pb_bss"] = partial(run_pb_bss, args.pb_bss)
    if args.beamformit:
        runners["BeamformIt"] = partial(run_beamformit, *args.beamformit)
    seconds = sum(source.end - source.start for source in read_sources(DataDir(args.test)))
    rows = []
    for number, (name, runner) in enumerate(runners.items()):
        folder = args.work / str(number)
        wers = []
        for part in ("dev", "test"):
            cost = runner(DataDir(vars(args)[part]), folder / part)
            timed(f"steps-py make-feats --config {quoted(ROOT / 'egs/an4/conf/mfcc.conf')} {part}", folder)
        for index, model in enumerate(map(quoted, args.model)):
            decode = f"steps-py decode --dev {index}_dev --model-dir {model} {model}/graph"
            timed(f"{decode} dev {index}_dev; {decode} test {index}_test", folder)
            wers.append(str(result.read_result(folder / f"{index}_test" / result.FILE).rate))
        rows.append([name, *wers, f"{cost.seconds:.1f}", f"{cost.seconds / seconds:.4f}"])
        print(*rows[-1], file=sys.stderr)
    print_table(["", *(f"WER %, model {n}" for n in range(1, len(args.model) + 1)), "s", "real-time factor"], rows)


if __name__ == "__main__":
    main()
