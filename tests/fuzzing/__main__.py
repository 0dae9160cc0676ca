"""Fuzz one group of readers: `PYTHONPATH=tests python -m fuzzing tables 600`."""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from fuzzing.fuzzer import find_groups, fuzz


def processor_seconds():
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def main():
    groups = find_groups()
    parser = argparse.ArgumentParser(prog="python -m fuzzing", description=__doc__)
    parser.add_argument("group", choices=groups)
    parser.add_argument("seconds", type=float, help="of processor time")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="fuzzing-"))  # after a failure it stays, with the input
    end = processor_seconds() + arguments.seconds
    tried = fuzz(groups[arguments.group], folder, arguments.seed, lambda tried: processor_seconds() < end)
    shutil.rmtree(folder)
    print(f"{arguments.group}: {tried} inputs tried, no failure")


main()
