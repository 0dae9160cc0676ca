from dataclasses import dataclass
from pathlib import Path

from steps_py.cli.parsing import step_command
from steps_py.files import from_json, to_json
from steps_py.jobs.launcher import Jobs
from steps_py.jobs.record import read_record
from steps_py.options import Device, all_need, option, unless
from steps_py.steps.gmm.decode import DecodeOptions, decode_with_gmm
from steps_py.steps.gmm.decoding import Decoding
from steps_py.steps.lang.rescore import rescore
from steps_py.steps.nnet.decode import decode_with_network
from steps_py.steps.report.report import report
from steps_py.steps.scoring.score import ScoreOptions, print_result, score


@dataclass(frozen=True)
class Skipping:
    skip_scoring: bool = option(False, "Leave the lattices unscored.")


@dataclass(frozen=True)
class Around(Skipping):
    model_dir: Path | None = option(None, "The model, if it is not in the parent directory of the (first) decode.")


@dataclass(frozen=True)
class ForNetworks(Device):
    transform_dir: Path | None = option(None, "For a network on fMLLR features: a SAT decode of DATA.")


NEEDS_OF_SCORING = all_need(ScoreOptions, unless("skip_scoring"))


def score_if_possible(data: Path, graph: Path, out: Path, around: Skipping, scoring: ScoreOptions, jobs: Jobs) -> None:
    if around.skip_scoring or not (data / "text").exists():
        return
    # A plain rerun must not undo what a later `score` chose.
    if scoring == ScoreOptions() and (earlier := read_record(out, "score")):
        scoring = from_json(to_json(earlier.options), ScoreOptions)
    print_result(score(data, graph, out, scoring, jobs), brief=True)


@step_command("decode", "GRAPH DATA DECODE_DIR", needs=NEEDS_OF_SCORING)
def decode_data(
    graph: Path,
    data: Path,
    out: Path,
    options: DecodeOptions,
    networks: ForNetworks,
    around: Around,
    scoring: ScoreOptions,
    jobs: Jobs,
) -> None:
    """Decode to lattices, with a GMM or a network.

    They are scored if there are transcripts.
    """
    decoding = Decoding(graph, data, around.model_dir or out.absolute().parent)
    if decoding.model.network:
        decode_with_network(decoding, out, options.only_search(), networks.transform_dir, networks.device, jobs)
    else:
        decode_with_gmm(decoding, out, options, jobs)
    score_if_possible(data, graph, out, around, scoring, jobs)


@step_command("rescore", "OLD_LANG NEW_LANG DATA DECODE_DIR OUT", needs=NEEDS_OF_SCORING)
def rescore_lattices(
    old: Path, new: Path, data: Path, source: Path, out: Path, around: Skipping, scoring: ScoreOptions, jobs: Jobs
) -> None:
    """Replace the language model in lattices.

    OLD_LANG has the grammar that they were made with.
    """
    rescore(old, new, source, out, jobs)
    score_if_possible(data, new, out, around, scoring, jobs)


@step_command("score", "DATA GRAPH_OR_LANG DECODE_DIR")
def score_decode(data: Path, lang: Path, decode_dir: Path, options: ScoreOptions, jobs: Jobs) -> None:
    """Count word errors.

    With intervals, breakdowns and paired tests.
    """
    print_result(score(data, lang, decode_dir, options, jobs))


@step_command("report", "EXP [OUT]")
def report_results(experiment: Path, out: Path | None) -> None:
    """Print all results under EXP, and write a page of them.

    OUT is EXP/report unless given.
    """
    report(experiment, out)
