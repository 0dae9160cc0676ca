"""adapt: decode with Gaussians that were adapted to each speaker or utterance."""

from pathlib import Path

from steps_py.errors import UserError
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.step import open_step
from steps_py.jobs.task import call
from steps_py.kaldi.chain import Stage
from steps_py.steps.adaptation import missing_data
from steps_py.steps.adaptation.adapt_environment import Approximation, check_model_allows, decode_in_environment
from steps_py.steps.adaptation.adapt_to_labels import adapt_to_labels
from steps_py.steps.adaptation.options import AdaptOptions
from steps_py.steps.gmm.decoding import Decoding


def adapt(
    graph_dir: Path,
    data_dir: Path,
    labels: Path | None,
    out: Path,
    model_dir: Path | None,
    options: AdaptOptions,
    jobs: Jobs,
) -> None:
    beside = labels if labels and (labels / "final.mdl").exists() else (labels or out).absolute().parent
    decoding = Decoding(graph_dir, data_dir, model_dir or beside)
    decoding.model.require_gmm("adapt")
    if options.method in ("vts", "pmc"):
        _adapt_to_environment(decoding, out, options, jobs)
    elif options.method == "missing-data":
        _marginalise(decoding, out, options, jobs)
    elif labels:
        adapt_to_labels(decoding, labels, out, options, jobs)
    else:
        raise UserError(
            f"--method {options.method} learns from a first pass or alignments. Give them before the output."
        )


def _adapt_to_environment(decoding: Decoding, out: Path, options: AdaptOptions, jobs: Jobs) -> None:
    inputs = decoding.digests()
    check_model_allows(decoding)
    method: Approximation = "pmc" if options.method == "pmc" else "vps" if options.moments == "vps" else "vts1"
    with open_step("adapt", decoding.output(out), options, inputs, jobs, check=decoding.check) as step:
        if step:
            decoding.split(step, jobs.nj, jobs.nj)
            decode_in_environment(step, decoding, method, options.iterations, options.only_search())
            decoding.publish(step, options, [Stage.of(options.method, options)])


def _marginalise(decoding: Decoding, out: Path, options: AdaptOptions, jobs: Jobs) -> None:
    bands, model, search = missing_data.count_bands(decoding), decoding.model.model, options.only_search()
    with open_step("adapt", decoding.output(out), options, decoding.digests(), jobs, check=decoding.check) as step:
        if step:
            decoding.split(step, jobs.nj, jobs.nj)
            decoding.search(
                step,
                "decode",
                lambda part, graph: call(missing_data.decode_shard, part, model, bands, graph, search),
            )
            decoding.publish(step, options, [Stage(options.method)])
