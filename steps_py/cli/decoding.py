from dataclasses import dataclass
from pathlib import Path

from steps_py.cli.parsing import step_command
from steps_py.files import from_json, to_json
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import read_record
from steps_py.options import option
from steps_py.steps.gmm.adapt import AdaptOptions, adapt
from steps_py.steps.gmm.decode import DecodeOptions, decode
from steps_py.steps.scoring.report import report
from steps_py.steps.scoring.score import ScoreOptions, print_result, score


@dataclass(frozen=True)
class Around:
    model_dir: Path | None = option(None, "The model, if it is not in the parent directory of the (first) decode.")
    skip_scoring: bool = option(False, "Leave the lattices unscored.")


def _score_if_possible(data: Path, graph: Path, out: Path, around: Around, scoring: ScoreOptions, jobs: Jobs) -> None:
    if around.skip_scoring or not (data / "text").exists():
        return
    # A plain rerun must not undo what a later `score` chose.
    if scoring == ScoreOptions() and (earlier := read_record(out, "score")):
        scoring = from_json(to_json(earlier.options), ScoreOptions)
    print_result(score(data, graph, out, scoring, jobs), brief=True)


@step_command("decode", "GRAPH DATA DECODE_DIR")
def decode_data(
    graph: Path, data: Path, out: Path, options: DecodeOptions, around: Around, scoring: ScoreOptions, jobs: Jobs
) -> None:
    """Decode to lattices.

    They are scored if there are transcripts.
    """
    decode(graph, data, out, around.model_dir, options, jobs)
    _score_if_possible(data, graph, out, around, scoring, jobs)


@step_command("adapt", "GRAPH DATA [FIRST_PASS] DECODE_DIR")
def adapt_model(
    graph: Path,
    data: Path,
    first: Path | None,
    out: Path,
    options: AdaptOptions,
    around: Around,
    scoring: ScoreOptions,
    jobs: Jobs,
) -> None:
    """Decode with a GMM adapted to speakers or noise.

    mllr needs FIRST_PASS, a decode of the same data. No transcripts are used for adaptation.
    """
    adapt(graph, data, first, out, around.model_dir, options, jobs)
    _score_if_possible(data, graph, out, around, scoring, jobs)


@step_command("score", "DATA GRAPH_OR_LANG DECODE_DIR")
def score_decode(data: Path, lang: Path, decode_dir: Path, options: ScoreOptions, jobs: Jobs) -> None:
    """Count word errors.

    With intervals, breakdowns and paired tests.
    """
    print_result(score(data, lang, decode_dir, options, jobs))


@step_command("report", "EXP [OUT]")
def report_results(experiment: Path, out: Path | None) -> None:
    """Print all results under EXP, and write them as CSV.

    OUT is EXP/report unless given.
    """
    report(experiment, out)
