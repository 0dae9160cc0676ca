"""report: one table of every scored decode in an experiment."""

from dataclasses import replace
from pathlib import Path

from steps_py.console import print_table
from steps_py.errors import UserError
from steps_py.files import write_delimited
from steps_py.jobs.record import FOLDER as HIDDEN
from steps_py.steps.scoring import result
from steps_py.steps.scoring.result import Rate, Result, read_result


def report(experiment: Path, out: Path | None = None) -> None:
    out = out or experiment / "report"
    results = _find_results(experiment)
    rows = [_row(outcome, outcome.rate) | _tuning(outcome) for outcome in results]
    write_delimited(out / "results.csv", rows)
    parts = [
        _row(outcome, rate) | {"table": name, "value": value}
        for outcome in results
        for name, rates in outcome.breakdowns.items()
        for value, rate in rates.items()
    ]
    write_delimited(out / "breakdowns.csv", parts)

    cells = {
        (outcome.system, outcome.set): f"{outcome.rate}{'*' if outcome.tuned_on_itself else ''}" for outcome in results
    }
    systems, sets = dict.fromkeys(system for system, _ in cells), sorted({name for _, name in cells})
    print_table(
        ["WER % [95% interval]", *sets],
        [[system, *(cells.get((system, name), "") for name in sets)] for system in systems],
    )
    if any(outcome.tuned_on_itself for outcome in results):
        print("* The weights were chosen on this set.")
    print(f"Written to {out / 'results.csv'}")


def _find_results(experiment: Path) -> list[Result]:
    paths: dict[tuple[str, str], Path] = {}
    results = []
    for path in sorted(experiment.rglob(result.FILE)):
        if {HIDDEN, ".backup"}.isdisjoint(path.relative_to(experiment).parts):
            outcome = read_result(path)
            if paths.setdefault((outcome.system, outcome.set), path) != path:
                outcome = replace(outcome, system=f"{outcome.system} ({path.parents[1].relative_to(experiment)})")
            results.append(outcome)
    if not results:
        raise UserError(f"there is no scored decode under {experiment}. Run `steps-py score` first.")
    return sorted(results, key=lambda outcome: (outcome.system, outcome.set))


def _row(outcome: Result, rate: Rate) -> dict[str, object]:
    figures = {"wer": f"{rate.percent:.2f}", "errors": rate.errors, "words": rate.words}
    return {"system": outcome.system, "set": outcome.set, **figures, "wer_low": rate.low, "wer_high": rate.high}


def _tuning(outcome: Result) -> dict[str, object]:
    tuned_on = "this set" if outcome.tuned_on_itself else "dev"
    return {"lm_weight": outcome.setting.lm_weight, "penalty": outcome.setting.penalty, "tuned_on": tuned_on}
