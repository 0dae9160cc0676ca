"""recipe: copy a recipe, with the shared files that it uses, to a directory of the user's."""

import shlex
import shutil
import sysconfig
from pathlib import Path

from steps_py import resources
from steps_py.console import say
from steps_py.errors import UserError


def copy_recipe(name: str, target: Path) -> None:
    recipes = {path.parent.name: path.parent for path in sorted(resources.ROOT.glob("egs/*/run.sh"))}
    if name not in recipes:
        raise UserError(f"there is no recipe {name}. Choose one of {', '.join(recipes)}.")
    if target.exists() and any(target.iterdir()):
        raise UserError(f"{target} is not empty. Give a new directory.")
    for folder in (resources.ROOT / "local", resources.ROOT / "conf", recipes[name] / "conf"):
        shutil.copytree(folder, target / folder.name, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    for path in (*recipes[name].glob("*.sh"), recipes[name] / "README.md"):
        shutil.copyfile(path, target / path.name)
    (target / "run.sh").chmod(0o755)
    with (target / "path.sh").open("a") as path_sh:
        print("\n# The installation that made this copy.", file=path_sh)
        print(f'export PATH={shlex.quote(sysconfig.get_path("scripts"))}:"$PATH"', file=path_sh)
    say(f"run it with: {shlex.quote(str(target / 'run.sh'))}")
