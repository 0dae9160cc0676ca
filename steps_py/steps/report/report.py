"""report: every scored decode of an experiment, as a table, as files and as a page."""

from dataclasses import replace
from pathlib import Path

from steps_py.console import print_table, warn
from steps_py.errors import UserError
from steps_py.files import format_delimited, format_json
from steps_py.jobs.record import MAIN
from steps_py.jobs.step import publish_files
from steps_py.steps.provenance import SCORE, Freshness
from steps_py.steps.report import findings
from steps_py.steps.scoring import result
from steps_py.steps.scoring.result import Rate, Result, read_result


def report(experiment: Path, out: Path | None = None) -> None:
    from steps_py.steps.report.page import render_page

    out = out or experiment / "report"
    decodes, stale = _find_results(experiment)
    results = list(decodes.values())
    found = {
        "results": [_row(outcome, outcome.rate) | _tuning(outcome) for outcome in results],
        "breakdowns": _breakdown_rows(results),
        "learning_curves": findings.learning_curves(experiment),
        "times": findings.times(experiment),
    }
    files: dict[str, str | bytes] = {}
    for name, rows in found.items():
        files[f"{name}.csv"] = format_delimited([_with_two_decimals(row) for row in rows], ",")
    found["worst"] = _worst_of_best_systems(decodes)
    found["stale"] = [
        {"decode": str(decode.relative_to(experiment)), "cause": cause} for decode, cause in stale.items()
    ]
    files["report.json"] = format_json(found)
    title = "/".join(experiment.resolve().parts[-2:])
    files["index.html"] = render_page(title, decodes, found)
    publish_files("report", out, files, slot=findings.REPORT, correctable=False)

    for decode, cause in stale.items():
        warn(f"left out {decode}, which is out of date: {cause}")
    if not results:
        raise UserError(f"every result under {experiment} is out of date. Decode and score again.")
    _print_results(results)
    print(f"Written to {out / 'index.html'}, with CSV and JSON beside it")


def _find_results(experiment: Path) -> tuple[dict[Path, Result], dict[Path, str]]:
    """By decode directory: the results that still hold, and why the others do not."""
    freshness = Freshness()
    taken_names: set[tuple[str, str]] = set()
    results = {}
    stale = {}
    for decode in findings.directories(experiment):
        if not (decode / result.FILE).exists():
            continue
        if cause := freshness.why_stale(decode, MAIN) or freshness.why_stale(decode, SCORE):
            # The page may be passed on, so it names no more of a path than it must.
            stale[decode] = cause.replace(f"{experiment.resolve().parent}/", "")
            continue
        outcome = read_result(decode / result.FILE)
        name = (outcome.system, outcome.set)
        if name in taken_names:  # the table has one cell for each name
            outcome = replace(outcome, system=f"{outcome.system} ({decode.relative_to(experiment)})")
        taken_names.add(name)
        results[decode] = outcome
    if not results and not stale:
        raise UserError(f"there is no scored decode under {experiment}. Run `steps-py score` first.")
    return dict(sorted(results.items(), key=lambda item: (item[1].system, item[1].set))), stale


def _breakdown_rows(results: list[Result]) -> list[findings.Row]:
    rows = []
    for outcome in results:
        for name, rates in outcome.breakdowns.items():
            rows += [_row(outcome, rate) | {"table": name, "value": value} for value, rate in rates.items()]
    return rows


def _with_two_decimals(row: findings.Row) -> findings.Row:
    if "wer" not in row:
        return row
    return row | {"wer": f"{row['wer']:.2f}"}


def _worst_of_best_systems(decodes: dict[Path, Result]) -> list[findings.Row]:
    best: dict[str, Path] = {}
    for decode in sorted(decodes, key=lambda decode: decodes[decode].rate.percent):
        best.setdefault(decodes[decode].set, decode)
    rows = []
    for name, decode in sorted(best.items()):
        rows += [{"system": decodes[decode].system, "set": name, **row} for row in findings.worst_utterances(decode)]
    return rows


def _print_results(results: list[Result]) -> None:
    sets = sorted({outcome.set for outcome in results})
    cells: dict[str, dict[str, str]] = {}
    for outcome in results:
        mark = "*" if outcome.tuned_on_itself else ""
        if outcome.system not in cells:
            cells[outcome.system] = dict.fromkeys(sets, "")
        cells[outcome.system][outcome.set] = f"{outcome.rate}{mark}"
    print_table(["WER % [95% interval]", *sets], [[system, *row.values()] for system, row in cells.items()])
    if any(outcome.tuned_on_itself for outcome in results):
        print("* The weights were chosen on this set.")


def _row(outcome: Result, rate: Rate) -> dict[str, object]:
    figures = {"wer": round(rate.percent, 2), "errors": rate.errors, "words": rate.words}
    return {"system": outcome.system, "set": outcome.set, **figures, "wer_low": rate.low, "wer_high": rate.high}


def _tuning(outcome: Result) -> dict[str, object]:
    tuned_on = "this set" if outcome.tuned_on_itself else "dev"
    return {"lm_weight": outcome.setting.lm_weight, "penalty": outcome.setting.penalty, "tuned_on": tuned_on}
