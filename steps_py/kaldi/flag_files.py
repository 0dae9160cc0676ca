"""The files in which upstream's scripts keep options for Kaldi's programs, such as cmvn_opts and conf/online.conf."""

from pathlib import Path

from steps_py.errors import UserError
from steps_py.files import read_settings

Flags = dict[str, str]  # values by name, without the leading dashes


def read_flags(path: Path) -> Flags:
    """The `--name=value` options of a file, which may have several on a line."""
    found = {}
    for number, line in read_settings(path):
        if not line.startswith("--"):
            raise UserError(f"{path}, line {number}: `{line}` is no option. Write it as --name=value.")
        for flag in f" {line}".replace("\t", " ").split(" --")[1:]:
            name, equals, value = flag.partition("=")
            found[name.strip().lower().replace("_", "-")] = value.strip() if equals else "true"
    return found


def as_arguments(flags: Flags) -> list[str]:
    return [f"--{name}={value}" for name, value in flags.items()]


def find_from_recipe(named: str, directory: Path) -> Path | None:
    """Upstream's scripts write paths as seen from the recipe, which is some folder above the directory."""
    inside = directory.resolve()
    for folder in [inside, *inside.parents, *directory.absolute().parents, Path.cwd()]:
        if (folder / named).is_file():
            return folder / named
    return None
