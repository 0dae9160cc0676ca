"""Kill the demo recipe with SIGKILL at random moments, rerun it each time, and compare with an undisturbed run."""

import argparse
import os
import random
import select
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

from measure import ENVIRONMENT, new_folder, timed


def models_and_hypotheses(recipe: Path) -> dict[str, bytes]:
    files = [*recipe.glob("exp/*/final.mdl"), *recipe.glob("exp/*/*/*/penalty_*/*.txt")]
    return {str(path.relative_to(recipe)): path.read_bytes() for path in files}


def results(recipe: Path) -> dict[str, bytes]:
    """The table, and everything behind it."""
    return models_and_hypotheses(recipe) | {"results.csv": (recipe / "exp/report/results.csv").read_bytes()}


def run_with_kills(recipe: Path, options: list[str], kills: int, seconds: float, seed: int = 0) -> int:
    """`seconds` is how long an undisturbed run takes. Returns how many kills hit a run."""
    rng = random.Random(seed)
    hits = 0
    with (recipe / "log").open("a") as log:
        for _ in range(kills):
            process = subprocess.Popen(
                [recipe / "run.sh", *options],
                env=ENVIRONMENT,
                stdout=log,
                stderr=subprocess.PIPE,
                bufsize=0,
                start_new_session=True,
            )
            assert process.stderr
            # The clock starts at the last step that was found finished, so that the kills reach every stage.
            delay = rng.uniform(0, 1.6 * seconds / kills)
            while select.select([process.stderr], [], [], delay)[0] and _is_replay(line := process.stderr.readline()):
                log.write(line.decode())
            time.sleep(delay * rng.random())
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                hits += 1
            said = process.communicate()[1].decode()
            if process.returncode > 0:
                sys.exit(f"a rerun failed:\n{said}")
    timed(shlex.join(["./run.sh", *options]), recipe)
    return hits


def _is_replay(line: bytes) -> bool:
    return bool(line) and b"done in" not in line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("work", type=new_folder)
    parser.add_argument("options", nargs=argparse.REMAINDER, help="for run.sh")
    args = parser.parse_args()
    timed("steps-py recipe demo calm; steps-py recipe demo killed", args.work)
    seconds = timed(shlex.join(["./run.sh", *args.options]), args.work / "calm").seconds
    hits = run_with_kills(args.work / "killed", args.options, args.kills, seconds)
    calm = results(args.work / "calm")
    killed = results(args.work / "killed")
    differing = [name for name in calm.keys() | killed.keys() if calm.get(name) != killed.get(name)]
    print(
        f"undisturbed: {seconds:.0f} s; killed {hits} times; {len(differing)} of {len(calm)} files differ",
        *differing[:5],
    )
    sys.exit(1 if differing else 0)


if __name__ == "__main__":
    main()
