"""validate-data and subset-data on a large data directory, beside upstream's scripts."""

import argparse
import random

from measure import existing, link_upstream, new_folder, timed

from steps_py.console import print_table
from steps_py.files import write_atomically
from steps_py.kaldi.datadir import format_data_dir

CASES = {
    "validate": ("steps-py validate-data data", "utils/validate_data_dir.sh data"),
    "a tenth": ("steps-py subset-data data {tenth} out", "utils/subset_data_dir.sh data {tenth} out"),
    "first tenth": (
        "steps-py subset-data --first data {tenth} out",
        "utils/subset_data_dir.sh --first data {tenth} out",
    ),
    "half the speakers": (
        "steps-py subset-data --spk-list speakers data out",
        "utils/subset_data_dir.sh --spk-list speakers data out",
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kaldi", type=existing, required=True, help="a checkout of github.com/kaldi-asr/kaldi")
    parser.add_argument("--utterances", type=int, default=500_000)
    parser.add_argument("work", type=new_folder)
    args = parser.parse_args()
    rng = random.Random(0)
    words = [f"WORD{number}" for number in range(5000)]
    utt2spk = {f"s{number // 100:05d}-{number:07d}": f"s{number // 100:05d}" for number in range(args.utterances)}
    speakers = sorted(set(utt2spk.values()))
    tables = {
        "utt2spk": utt2spk,
        "text": {key: " ".join(rng.choices(words, k=rng.randint(3, 20))) for key in utt2spk},
        "wav.scp": {key: f"/corpus/{speaker}/{key}.wav" for key, speaker in utt2spk.items()},
        "feats.scp": {key: f"/features/raw.ark:{4000 * number}" for number, key in enumerate(utt2spk)},
        "cmvn.scp": {speaker: f"/features/cmvn.ark:{250 * number}" for number, speaker in enumerate(speakers)},
        "utt2dur": {key: f"{rng.uniform(1, 15):.2f}" for key in utt2spk},
    }
    for name, text in format_data_dir(tables).items():
        write_atomically(args.work / "data" / name, text)
    write_atomically(args.work / "speakers", "\n".join(speakers[::2]) + "\n")
    link_upstream(args.kaldi, args.work)

    def best_seconds(command: str) -> float:
        runs = []
        for _ in range(3):
            timed("rm -rf out", args.work)
            runs.append(timed(f". ./path.sh; {command.format(tenth=args.utterances // 10)}", args.work).seconds)
        return min(runs)

    rows = []
    for case, (our_command, their_command) in CASES.items():
        ours = best_seconds(our_command)
        theirs = best_seconds(their_command)
        rows.append([case, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"])
    print_table(["best of 3", "ours s", "upstream s", "ratio"], rows)


if __name__ == "__main__":
    main()
