"""Installing Kaldi and OpenGrm from conda-forge, with neither conda nor root."""

import asyncio
import os
import subprocess
from pathlib import Path

from steps_py.console import say
from steps_py.errors import UserError
from steps_py.files import write_atomically
from steps_py.jobs.step import locked
from steps_py.jobs.task import PREFIX_VARIABLE
from steps_py.kaldi.programs import own_prefix, search_path

KALDI = "kaldi ==5.5.1172 cpu*"
OPENGRM = "ngram"
# One program of each of Kaldi's source folders that we use, and of OpenFst.
KALDI_PROGRAMS = ("copy-feats", "gmm-est", "build-tree", "lattice-rmali", "fsttablecompose", "arpa2fst", "fstcompile")
OPENGRM_PROGRAMS = ("ngramcount", "farcompilestrings")


def program_problem(program: str) -> str | None:
    """Why a program cannot be used, if it cannot."""
    try:
        reply = subprocess.run(
            [program, "--help"], env=os.environ | {"PATH": search_path()}, capture_output=True, text=True
        )
    except OSError:
        return f"{program} was not found"
    if "usage" not in (reply.stdout + reply.stderr).lower():
        return f"{program} does not start: {reply.stderr.strip()[:200]}"
    return None


def install_kaldi(force: bool) -> None:
    prefix = own_prefix()
    finished = prefix / "installed"
    # An installation that was cut short may have some of the programs, so only its marker counts.
    interrupted = (prefix / "bin").exists() and not finished.exists()
    if not force and not interrupted and not any(program_problem(program) for program in KALDI_PROGRAMS):
        say("Kaldi is there already; nothing to install")
        return
    try:
        with locked(prefix):
            say(f"installing Kaldi and OpenGrm from conda-forge into {prefix}")
            finished.unlink(missing_ok=True)
            asyncio.run(_install(prefix))
            write_atomically(finished, f"{KALDI}\n{OPENGRM}\n")
    except PermissionError:
        raise UserError(
            f"{prefix} cannot be written. Set {PREFIX_VARIABLE} to a folder that can, and keep it set."
        ) from None


async def _install(prefix: Path) -> None:
    import rattler

    try:
        packages = await rattler.solve(
            ["conda-forge"], [KALDI, OPENGRM], virtual_packages=rattler.VirtualPackage.detect()
        )
        # All are written again, which mends an installation that was cut short or damaged.
        names = {package.name.normalized for package in packages}
        await rattler.install(packages, prefix, show_progress=False, reinstall_packages=names)
    except Exception as error:  # rattler's errors share no base class
        raise UserError(
            f"Kaldi could not be installed from conda-forge: {error}\n"
            "Check the network, or build Kaldi yourself and set KALDI_ROOT."
        ) from None
