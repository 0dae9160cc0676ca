"""make-tandem: the experts' mean log posteriors, decorrelated, as features for a GMM."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from steps_py.errors import UserError, require
from steps_py.files import digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import content_digest
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import Chain, Stage
from steps_py.options import option
from steps_py.steps.combination.experts import CHOICE_HELP, read_panel
from steps_py.steps.data.derived import Streams

KLT = "klt.mat"


@dataclass(frozen=True)
class TandemOptions:
    experts: str = option("single", CHOICE_HELP)
    dim: int = option(24, "Dimensions that are kept.", low=1)
    klt_from: Path | None = option(None, "An earlier output, of the training data, whose transform is used.")


def make_tandem(sources: Sequence[Path], out: Path, options: TandemOptions, jobs: Jobs) -> None:
    streams = Streams(sources)
    panel = read_panel(streams, options.experts)
    klt = options.klt_from and require(options.klt_from / KLT, "Give an output of make-tandem.").absolute()
    if not klt and options.dim > panel.states:
        raise UserError(f"--dim {options.dim} is more than the {panel.states} states of the posteriors.")
    inputs = streams.digests() | {"klt": content_digest([klt] if klt else []), "place": digest(out.resolve())}
    with open_step("make-tandem", streams.output(out), options, inputs, jobs, check=streams.check) as step:
        if not step:
            return
        from steps_py.steps.combination import tandem_tasks as tasks

        klt = (
            klt
            or step.run_one("klt", call(tasks.estimate_klt, panel, streams.parts(step, 1)[0], options.dim)).folder / KLT
        )
        step.copy(klt.parent, [KLT])
        calls = [call(tasks.transform, panel, part, klt) for part in streams.parts(step, jobs.nj)]
        streams.publish(step, "tandem", calls, Chain(features=[Stage("tandem", {"klt_from": content_digest([klt])})]))
