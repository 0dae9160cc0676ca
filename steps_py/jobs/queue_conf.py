"""Kaldi's queue.conf syntax, which maps resource options to a scheduler's flags."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from steps_py.errors import UserError
from steps_py.files import read_settings

_LINE = re.compile(
    r"command\s+(?P<command>.+)|(?P<kind>option|default)\s+(?P<name>[^=\s]+)=(?P<value>\S+)(?P<flags>.*)"
)


def submit_command(config: Path, resources: Mapping[str, str]) -> list[str]:
    """The submit program and its flags. Resource names have underscores, as in `num_threads`."""
    command: list[str] = []
    flags: dict[tuple[str, str], list[str]] = {}
    wanted = dict(resources)
    for number, line in read_settings(config):
        try:
            if not (match := _LINE.fullmatch(line)):
                raise ValueError("expected `command ...`, `option name=value flags` or `default name=value`")
            words = [os.path.expandvars(word) for word in shlex.split(match["command"] or match["flags"])]
        except ValueError as error:
            raise UserError(f"{config}, line {number}: {error}.") from None
        if match["command"]:
            command = words
        elif match["kind"] == "option":
            flags[match["name"].replace("-", "_"), match["value"]] = words
        else:
            wanted.setdefault(match["name"].replace("-", "_"), match["value"])
    if not command:
        raise UserError(f"{config} has no `command` line. Add one, such as `command qsub` or `command sbatch`.")
    for name, value in wanted.items():
        chosen = flags.get((name, value), flags.get((name, "*")))
        if chosen is None:
            option = name.replace("_", "-")
            raise UserError(f"{config} does not describe --{option} {value}. Add a line `option {name}=* FLAGS`.")
        command += [flag.replace("$0", value) for flag in chosen]
    return command
