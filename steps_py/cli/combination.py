from pathlib import Path

from steps_py.cli.decoding import NEEDS_OF_SCORING, ModelPlace, score_if_possible
from steps_py.cli.parsing import step_command
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.lang import Lang
from steps_py.options import all_need
from steps_py.recognition.options import SearchOptions
from steps_py.steps.combination.hypotheses import combine_hypotheses
from steps_py.steps.combination.options import NEEDS_POSTERIORS, OF_POSTERIORS, CombineOptions
from steps_py.steps.combination.paste import paste_feats
from steps_py.steps.combination.posteriors import combine_posteriors
from steps_py.steps.combination.tandem import TandemOptions, make_tandem
from steps_py.steps.scoring.score import ScoreOptions


@step_command("paste-feats", "IN... OUT")
def paste(sources: list[Path], out: Path, jobs: Jobs) -> None:
    """Put the features of several data directories side by side."""
    paste_feats(sources, out, jobs)


@step_command("make-tandem", "POSTERIORS... OUT")
def tandem(sources: list[Path], out: Path, options: TandemOptions, jobs: Jobs) -> None:
    """Turn posteriors into features for a GMM."""
    make_tandem(sources, out, options, jobs)


@step_command(
    "combine",
    "DATA GRAPH_OR_LANG IN... DECODE_DIR",
    needs=NEEDS_OF_SCORING | all_need(SearchOptions, NEEDS_POSTERIORS) | {"model_dir": [NEEDS_POSTERIORS]},
)
def combine(
    data: Path,
    graph: Path,
    sources: list[Path],
    out: Path,
    options: CombineOptions,
    extras: ModelPlace,
    scoring: ScoreOptions,
    jobs: Jobs,
) -> None:
    """Combine systems by their posteriors or their decodes.

    Each IN is a decode of DATA, or a data directory whose features are posteriors, as `forward` writes it.
    """
    if options.method in OF_POSTERIORS:
        combine_posteriors(graph, DataDir(data), sources, out, extras.model_dir, options, jobs)
    else:
        combine_hypotheses(Lang(graph), DataDir(data), sources, out, options, jobs)
    score_if_possible(data, graph, out, extras, scoring, jobs)
