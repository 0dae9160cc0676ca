from dataclasses import dataclass
from pathlib import Path

from steps_py.cli.parsing import step_command, with_defaults
from steps_py.jobs.launcher import Jobs
from steps_py.options import Device, all_need, option, unless
from steps_py.recognition.options import DecodeOptions
from steps_py.recognition.scorers.nnet3_options import Nnet3Options
from steps_py.steps.decoding.decode import decode
from steps_py.steps.decoding.decoding import Decoding
from steps_py.steps.decoding.nnet3 import search_defaults
from steps_py.steps.decoding.rescore import rescore
from steps_py.steps.report.report import report
from steps_py.steps.scoring.score import ScoreOptions, earlier_options, print_result, score


@dataclass(frozen=True)
class ScoringSwitch:
    skip_scoring: bool = option(False, "Leave the lattices unscored.")


@dataclass(frozen=True)
class ModelPlace(ScoringSwitch):
    model_dir: Path | None = option(None, "The model, if it is not in the parent directory of the (first) decode.")


@dataclass(frozen=True)
class ScorerInputs(Device):
    transform_dir: Path | None = option(None, "Take the fMLLR transforms of this SAT decode or alignment of DATA.")


NEEDS_OF_SCORING = all_need(ScoreOptions, unless("skip_scoring"))


def score_if_possible(
    data: Path, graph: Path, out: Path, extras: ScoringSwitch, scoring: ScoreOptions, jobs: Jobs
) -> None:
    if extras.skip_scoring or not (data / "text").exists():
        return
    # A plain rerun must not undo what a later `score` chose.
    if scoring == ScoreOptions():
        scoring = earlier_options(out) or scoring
    print_result(score(data, graph, out, scoring, jobs), brief=True)


@step_command("decode", "GRAPH DATA DECODE_DIR", needs=NEEDS_OF_SCORING)
def decode_data(
    graph: Path,
    data: Path,
    out: Path,
    options: DecodeOptions,
    nnet3: Nnet3Options,
    scorer: ScorerInputs,
    extras: ModelPlace,
    scoring: ScoreOptions,
    jobs: Jobs,
) -> None:
    """Decode to lattices, with a GMM, a network, or an nnet3 or chain model.

    They are scored if there are transcripts. An nnet3 model is searched as upstream's recipes do: with --beam 15,
    --lattice-beam 8, --max-mem 50000000 and --acwt 0.1, or --acwt 1 if it is a chain model.
    """
    decoding = Decoding(graph, data, extras.model_dir or out.absolute().parent)
    options = with_defaults(options, search_defaults(decoding.model))
    decode(decoding, out, options, nnet3, scorer.transform_dir, scorer.device, jobs)
    score_if_possible(data, graph, out, extras, scoring, jobs)


@step_command("rescore", "OLD_LANG NEW_LANG DATA DECODE_DIR OUT", needs=NEEDS_OF_SCORING)
def rescore_lattices(
    old: Path, new: Path, data: Path, source: Path, out: Path, extras: ScoringSwitch, scoring: ScoreOptions, jobs: Jobs
) -> None:
    """Replace the language model in lattices.

    OLD_LANG has the grammar that they were made with.
    """
    rescore(old, new, source, out, jobs)
    score_if_possible(data, new, out, extras, scoring, jobs)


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
