from pathlib import Path

from steps_py.cli.decoding import NEEDS_OF_SCORING, ModelPlace, score_if_possible
from steps_py.cli.parsing import step_command
from steps_py.jobs.launcher import Jobs
from steps_py.options import when
from steps_py.recognition.adaptation_options import NEEDS_MLLR, NEEDS_TRANSFORMS, AdaptOptions
from steps_py.steps.adaptation.adapt import adapt
from steps_py.steps.adaptation.retrain import RetrainOptions, retrain
from steps_py.steps.adaptation.sweep import SweepOptions, sweep_mllr
from steps_py.steps.scoring.score import ScoreOptions


@step_command("retrain", "DATA LANG MODEL OUT")
def retrain_model(data: Path, lang: Path, model: Path, out: Path, options: RetrainOptions, jobs: Jobs) -> None:
    """Re-estimate a GMM in one pass over matched data.

    The old model's graphs serve the new one.
    """
    retrain(data, lang, model, out, options, jobs)


@step_command(
    "adapt",
    "GRAPH DATA [LABELS] DECODE_DIR",
    needs=NEEDS_OF_SCORING | {"min_frames": [NEEDS_TRANSFORMS], "prior_frames": [NEEDS_MLLR, when("estimator", "own")]},
)
def adapt_model(
    graph: Path,
    data: Path,
    labels: Path | None,
    out: Path,
    options: AdaptOptions,
    extras: ModelPlace,
    scoring: ScoreOptions,
    jobs: Jobs,
) -> None:
    """Decode with a GMM adapted to speakers or noise.

    LABELS is a first-pass decode, or alignments for supervised adaptation. vts, pmc and missing-data need none.
    """
    adapt(graph, data, labels, out, extras.model_dir, options, jobs)
    score_if_possible(data, graph, out, extras, scoring, jobs)


@step_command("sweep-mllr", "GRAPH DATA ADAPTATION_DATA LABELS DEV_DECODE OUT")
def sweep(
    graph: Path,
    data: Path,
    adaptation_data: Path,
    labels: Path,
    dev: Path,
    out: Path,
    options: SweepOptions,
    jobs: Jobs,
) -> None:
    """Count errors against MLLR's data and classes.

    One set of transforms serves all of DATA. LABELS are alignments or a decode of ADAPTATION_DATA, and DEV_DECODE
    gives the language model weight.
    """
    sweep_mllr(graph, data, adaptation_data, labels, dev, out, options, jobs)
