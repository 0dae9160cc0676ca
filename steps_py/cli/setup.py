from pathlib import Path

import click

from steps_py.cli.parsing import step_command


@click.command("install-kaldi")
@click.option("--force", is_flag=True, help="Install even if Kaldi is there, to repair it or to get OpenGrm.")
def install(force: bool) -> None:
    """Install Kaldi from conda-forge, unless you have it."""
    from steps_py.kaldi.install import install_kaldi

    install_kaldi(force)


@click.command("doctor")
@click.option("--cmd", "cmds", multiple=True, help="Also check this launcher.")
@click.option("--print-path", is_flag=True, help="Only print a PATH that has Kaldi's programs, for your own path.sh.")
def check(cmds: tuple[str, ...], print_path: bool) -> None:
    """Say what is missing, and how to get it."""
    from steps_py.kaldi.programs import search_path
    from steps_py.steps.doctor import doctor

    if print_path:
        print(search_path())
    else:
        doctor(cmds)


@step_command("recipe", "NAME DIR")
def recipe(name: str, target: Path) -> None:
    """Copy a recipe out to work in."""
    from steps_py.steps.recipe import copy_recipe

    copy_recipe(name, target)


class _Verbatim(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args if args[:1] in ([], ["--help"]) else ["--", *args])


@click.command("run", cls=_Verbatim, no_args_is_help=True, options_metavar="[--cmd CMD] [OPTIONS]")
@click.argument("words", nargs=-1, metavar="[JOB=1:N] LOG COMMAND...")
def run(words: tuple[str, ...]) -> None:
    """Run a command as run.pl does, here or on a cluster.

    CMD is local (the default), sge or slurm. OPTIONS are --mem, --num-threads, --gpu, --max-jobs-run, --config and
    --pick, as for Kaldi's launchers.
    """
    from steps_py.steps.run_pl import run_command_line

    run_command_line(list(words))
