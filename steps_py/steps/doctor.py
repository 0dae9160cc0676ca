"""doctor: what is missing, and how to get it."""

import importlib
import shutil
import sys
from pathlib import Path

from steps_py import __version__
from steps_py.errors import UserError
from steps_py.jobs.launcher import make_launcher
from steps_py.kaldi.install import KALDI_PROGRAMS, OPENGRM_PROGRAMS, program_problem
from steps_py.kaldi.programs import find, search_path


def doctor(cmds: tuple[str, ...]) -> None:
    print(f"steps-py {__version__}, Python {sys.version.split()[0]} in {sys.prefix}")
    kaldi = _program_problems(KALDI_PROGRAMS)
    place = "" if kaldi else f" in {Path(find('gmm-est')).parent}"
    _print_finding(f"Kaldi{place}", kaldi, "Run `steps-py install-kaldi`, or set KALDI_ROOT to your build.")
    libraries = _import_problems()
    _print_finding("Python libraries", libraries, "Install steps-py again; soundfile may need libsndfile.")
    shell_tools = [f"{name} was not found" for name in ("bash", "gzip") if not shutil.which(name)]
    _print_finding("bash and gzip", shell_tools, "Install them with your system's package manager.")
    problems = kaldi + libraries + shell_tools
    for cmd in dict.fromkeys(cmds):
        launcher = _launcher_problems(cmd)
        _print_finding(f"--cmd {cmd}", launcher, "")
        problems += launcher

    opengrm = _program_problems(OPENGRM_PROGRAMS)
    _print_finding("OpenGrm, for format-lm --text", opengrm, "Run `steps-py install-kaldi --force`.", "optional")
    sph2pipe = [] if shutil.which("sph2pipe", path=search_path()) else ["it was not found"]
    _print_finding("sph2pipe, for shorten-compressed mu-law SPHERE", sph2pipe, "Install it on PATH.", "optional")
    if problems:
        raise UserError("something that is needed is missing; see above.")


def _print_finding(what: str, problems: list[str], cure: str, label: str = "MISSING") -> None:
    if problems:
        print(f"{label:<9}{what}: {problems[0].rstrip('.')}. {cure}")
    else:
        print(f"{'ok':<9}{what}")


def _program_problems(programs: tuple[str, ...]) -> list[str]:
    problems = [program_problem(program) for program in programs]
    return [problem for problem in problems if problem]


def _import_problems() -> list[str]:
    try:
        for name in ("numpy", "soundfile", "av", "soxr", "rapidfuzz", "rich"):
            importlib.import_module(name)
    except (ImportError, OSError) as error:
        return [str(error)]
    return []


def _launcher_problems(cmd: str) -> list[str]:
    try:
        make_launcher(cmd).close()
    except UserError as error:
        return [str(error)]
    return []
