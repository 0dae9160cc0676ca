"""Save standard input as a file, or make links. It is `>` and `ln -s` for recipes, which must destroy nothing.

What is in the way, unless this script wrote it, moves to .backup/.
"""

import argparse
import sys
from pathlib import Path

from steps_py.cli.main import run_with_plain_errors
from steps_py.files import digest
from steps_py.jobs.step import Output, open_step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--link-to", type=Path, help="make each PATH a link to this")
    parser.add_argument("paths", metavar="PATH", type=Path, nargs="+")
    args = parser.parse_args()
    content = bytes(args.link_to.absolute()) if args.link_to else sys.stdin.buffer.read()
    for path in args.paths:
        with open_step(
            "save", Output(path.parent, path.name, slot=path.name), {}, {"content": digest(content)}
        ) as step:
            if step and args.link_to:
                (step.staging / path.name).symlink_to(args.link_to.absolute())
            elif step:
                (step.staging / path.name).write_bytes(content)


if __name__ == "__main__":
    run_with_plain_errors(main)
