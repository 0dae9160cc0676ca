"""make-tandem: the experts' mean log posteriors, decorrelated, as features for a GMM."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from steps_py.errors import UserError, require
from steps_py.files import digest
from steps_py.jobs.digests import content_digest
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import Chain, Stage
from steps_py.options import option
from steps_py.steps.combination.experts import CHOICE_HELP, choose_experts
from steps_py.steps.data.derived import Streams

KLT = "klt.mat"


@dataclass(frozen=True)
class TandemOptions:
    experts: str = option("single", CHOICE_HELP)
    dim: int = option(24, "Dimensions that are kept.", low=1)
    klt_from: Path | None = option(None, "An earlier output, of the training data, whose transform is used.")


def make_tandem(sources: Sequence[Path], out: Path, options: TandemOptions, jobs: Jobs) -> None:
    streams = Streams(sources)
    experts = choose_experts(streams, options.experts)
    given_klt = []
    if options.klt_from:
        given_klt = [require(options.klt_from / KLT, "Give an output of make-tandem.").absolute()]
    elif options.dim > experts.states:
        raise UserError(f"--dim {options.dim} is more than the {experts.states} states of the posteriors.")
    inputs = streams.digests() | {"klt": content_digest(given_klt), "place": digest(out.resolve())}
    with open_step("make-tandem", streams.output(out), options, inputs, jobs, check=streams.check) as step:
        if not step:
            return
        from steps_py.steps.combination import tandem_tasks as tasks

        if given_klt:
            klt = given_klt[0]
        else:
            estimate = call(tasks.estimate_klt, experts, streams.parts(step, 1)[0], options.dim, KLT)
            klt = step.run_one("klt", estimate).folder / KLT
        step.copy(klt.parent, [KLT])
        calls = [call(tasks.transform, experts, part, klt) for part in streams.parts(step, jobs.nj)]
        about = {"klt_from": content_digest([klt]), "experts": experts}
        entry = Stage.of("tandem", about, {"klt": klt}, streams.chains())
        published = replace(entry, files={"klt": str(out.resolve() / KLT)})
        streams.publish(step, "tandem", calls, Chain(features=[published]))
