"""report: every scored decode of an experiment, as a table, as files and as a page."""

from dataclasses import replace
from pathlib import Path

from steps_py.console import print_table
from steps_py.errors import UserError
from steps_py.files import write_atomically, write_delimited, write_json
from steps_py.steps.report import findings
from steps_py.steps.scoring import result
from steps_py.steps.scoring.result import Rate, Result, read_result


def report(experiment: Path, out: Path | None = None) -> None:
    from steps_py.steps.report.page import render_page

    out, decodes = out or experiment / "report", _find_results(experiment)
    results, best = list(decodes.values()), dict[str, Path]()
    for decode in sorted(decodes, key=lambda decode: decodes[decode].rate.percent):
        best.setdefault(decodes[decode].set, decode)
    found = {
        "results": [_row(outcome, outcome.rate) | _tuning(outcome) for outcome in results],
        "breakdowns": [
            _row(outcome, rate) | {"table": name, "value": value}
            for outcome in results
            for name, rates in outcome.breakdowns.items()
            for value, rate in rates.items()
        ],
        "learning_curves": findings.learning_curves(experiment),
        "times": findings.times(experiment),
    }
    for name, rows in found.items():
        write_delimited(
            out / f"{name}.csv", [row | {"wer": f"{row['wer']:.2f}"} if "wer" in row else row for row in rows]
        )
    found["worst"] = [
        {"system": decodes[decode].system, "set": name, **row}
        for name, decode in sorted(best.items())
        for row in findings.worst_utterances(decode)
    ]
    write_json(out / "report.json", found)
    title = "/".join(experiment.resolve().parts[-2:])
    write_atomically(out / "index.html", render_page(title, decodes, found))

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
    print(f"Written to {out / 'index.html'}, with CSV and JSON beside it")


def _find_results(experiment: Path) -> dict[Path, Result]:
    """By decode directory."""
    named: dict[tuple[str, str], Path] = {}
    results = {}
    for decode in (folder for folder in findings.directories(experiment) if (folder / result.FILE).exists()):
        outcome = read_result(decode / result.FILE)
        if named.setdefault((outcome.system, outcome.set), decode) != decode:
            outcome = replace(outcome, system=f"{outcome.system} ({decode.relative_to(experiment)})")
        results[decode] = outcome
    if not results:
        raise UserError(f"there is no scored decode under {experiment}. Run `steps-py score` first.")
    return dict(sorted(results.items(), key=lambda item: (item[1].system, item[1].set)))


def _row(outcome: Result, rate: Rate) -> dict[str, object]:
    figures = {"wer": round(rate.percent, 2), "errors": rate.errors, "words": rate.words}
    return {"system": outcome.system, "set": outcome.set, **figures, "wer_low": rate.low, "wer_high": rate.high}


def _tuning(outcome: Result) -> dict[str, object]:
    tuned_on = "this set" if outcome.tuned_on_itself else "dev"
    return {"lm_weight": outcome.setting.lm_weight, "penalty": outcome.setting.penalty, "tuned_on": tuned_on}
