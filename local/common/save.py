"""Save standard input as a file, or make links. It is `>` and `ln -s` for recipes, which must destroy nothing.

What is in the way, unless this script wrote it, moves to .backup/.
"""

import argparse
import sys
from pathlib import Path

from steps_py.cli.main import run_with_plain_errors
from steps_py.jobs.step import publish_files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--link-to", type=Path, help="make each PATH a link to this")
    parser.add_argument("paths", metavar="PATH", type=Path, nargs="+")
    args = parser.parse_args()
    content = args.link_to.absolute() if args.link_to else sys.stdin.buffer.read()
    for path in args.paths:
        if args.link_to and path.resolve() == args.link_to.resolve():
            continue  # it leads there already, or is the target itself
        publish_files("save", path.parent, {path.name: content}, slot=path.name, correctable=False)


if __name__ == "__main__":
    run_with_plain_errors(main)
