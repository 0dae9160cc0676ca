"""A step whose tasks are shell commands: `python -m sample_step CMD OUT COMMAND...`."""

import os
import subprocess
import sys
from pathlib import Path

from steps_py.cli.main import run_with_plain_errors
from steps_py.jobs.array import thread_limits
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.output import StepOutput
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call
from steps_py.kaldi.programs import run


def shell(folder: Path, command: str) -> int:
    run(["bash", "-c", command], stdout=folder / "result")
    return int(subprocess.check_output(["wc", "-c", folder / "result"]).split()[0])


def main():
    import sample_step  # under its importable name

    os.environ |= thread_limits(1)  # as the steps-py command does
    cmd, out, *commands = sys.argv[1:]
    with open_step("sample", StepOutput(Path(out), "done"), {"commands": commands}, {}, Jobs(1, cmd)) as step:
        if step:
            results = step.run("work", [call(sample_step.shell, command) for command in commands])
            for number, result in enumerate(results, 1):
                step.keep(result.folder / "result", str(number))
            (step.staging / "done").write_text(str([result.value for result in results]))


if __name__ == "__main__":
    run_with_plain_errors(main)
