"""Tables 2 to 8 and Figures 2 and 3 of the Speecon paper, from a finished experiment."""

import argparse
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure

from local.common.paper_tables import Cell, publish_figure, publish_table, read_rows
from local.speecon.results import MLLR_PHASE, TRAININGS, Rates, SpeeconResults, by_held_out, by_oracle
from steps_py.cli.main import run_with_plain_errors

PHASES = {"mono": "baseline", "ess+mono": "ESS", "ess+mono+retrain": "ESS, retraining", MLLR_PHASE: "ESS, MLLR"}
PUBLISHED = {"clean": (12.18, 11.13, 8.49, 7.43), "multi": (8.64, 7.89, 6.58, 6.38)}

Pair = dict[str, Rates]  # two rows of a table, by their labels


def with_means(results: SpeeconResults, rates: Rates) -> list[float]:
    """The rate of each set, the mean of all, and the mean of each channel."""
    values = [rates[name] for name in results.sets]
    means = [fmean(values)]
    for channel in results.channels:
        means.append(fmean(rates[name] for name in results.sets if name.startswith(channel)))
    return values + means


def publish_pairs(results: SpeeconResults, report: Path, number: int, title: str, pairs: list[Pair]) -> None:
    """Each pair of rows is followed by the second's improvement over the first. Unfinished pairs are left out."""
    rows: list[list[Cell]] = []
    for pair in pairs:
        if any(len(rates) < len(results.sets) for rates in pair.values()):
            continue
        first_label, second_label = pair
        first = with_means(results, pair[first_label])
        second = with_means(results, pair[second_label])
        gains = [100 * (1 - new / old) if old else None for old, new in zip(first, second, strict=True)]
        rows += [[first_label, *first], [second_label, *second], ["gain %", *gains]]
    header = ["WER %"]
    for name in results.sets:
        channel, _, subset = name.upper().partition("_")
        header.append(f"{subset} {channel}")
    header.append("mean")
    header += [f"mean {channel.upper()}" for channel in results.channels]
    publish_table(report / f"table{number}.csv", f"Table {number}. {title}", header, rows)


def publish_comparisons(results: SpeeconResults, report: Path) -> None:
    """Tables 4 to 8."""
    for number, training in ((4, "clean"), (5, "multi")):
        pair = {"no ESS": results.rates(training, "mono"), "ESS": results.rates(training, "ess+mono")}
        publish_pairs(results, report, number, f"{TRAININGS[training]} training", [pair])
    for number, phase in ((6, "ess+mono"), (7, "ess+mono+retrain")):
        pair = {label: results.rates(training, phase) for training, label in TRAININGS.items()}
        publish_pairs(results, report, number, PHASES[phase], [pair])
    pairs = []
    for how, choose in (("held out", by_held_out), ("oracle", by_oracle)):
        pair = {f"{label}, {how}": results.rates(training, MLLR_PHASE, choose) for training, label in TRAININGS.items()}
        pairs.append(pair)
    title = "ESS, MLLR; classes chosen on held-out data, or on the test set as in the paper"
    publish_pairs(results, report, 8, title, pairs)


def publish_amounts(results: SpeeconResults, report: Path) -> None:
    """Table 3 and Figure 2."""
    rows: list[list[Cell]] = []
    for clean, multi in zip(results.curve("clean"), results.curve("multi"), strict=False):
        wers = [clean.held_out_wer, clean.oracle_wer, multi.held_out_wer, multi.oracle_wer]
        rows.append([str(clean.utterances), clean.seconds, *wers])
    if not rows:
        return
    header = ["utterances", "mean seconds", "Clean", "Clean, oracle", "M-C", "M-C, oracle"]
    title = "Table 3 and Figure 2. Adaptation data, and mean WER % after MLLR"
    publish_table(report / "table3.csv", title, header, rows)
    publish_figure(report / "adaptation_amount.png", draw_amounts(results))


def draw_amounts(results: SpeeconResults) -> Figure:
    figure = Figure(figsize=(6.5, 4), layout="constrained")
    axes = figure.subplots()
    for training, colour in (("clean", "C0"), ("multi", "C1")):
        label = TRAININGS[training]
        curve = results.curve(training)
        amounts = [point.utterances for point in curve]
        wers = [point.held_out_wer for point in curve]
        axes.plot(amounts, wers, "o-", color=colour, label=f"{label}, MLLR")
        for phase, style in (("ess+mono", ":"), ("ess+mono+retrain", "--")):
            if rates := results.rates(training, phase):
                axes.axhline(fmean(rates.values()), color=colour, linestyle=style, label=f"{label}, {PHASES[phase]}")
    axes.set(xscale="log", xlabel="adaptation utterances", ylabel="mean WER (%)")
    axes.legend(fontsize="small")
    return figure


def publish_phases(results: SpeeconResults, report: Path) -> None:
    """Figure 3, and the table behind it."""
    figure = Figure(figsize=(6.5, 4), layout="constrained")
    axes = figure.subplots()
    rows: list[list[Cell]] = []
    for training, offset in (("clean", -0.2), ("multi", 0.2)):
        label = TRAININGS[training]
        means = []
        for phase in PHASES:
            rates = results.rates(training, phase)
            means.append(fmean(rates.values()) if rates else None)
        rows.append([label, *means])
        rows.append([f"{label}, published for Czech Speecon", *PUBLISHED[training]])
        places = [place + offset for place in range(len(PHASES))]
        axes.bar(places, [mean or 0 for mean in means], width=0.4, label=label)
    axes.set_xticks(range(len(PHASES)), list(PHASES.values()))
    axes.set(ylabel="mean WER (%)")
    axes.legend()
    publish_figure(report / "phases.png", figure)
    publish_table(report / "phases.csv", "Figure 3. Each phase", ["mean WER %", *PHASES.values()], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lists", type=Path)
    parser.add_argument("exp", type=Path)
    args = parser.parse_args()
    results = SpeeconResults(args.lists, args.exp)
    report = args.exp / "report"
    snrs = read_rows(args.lists / "snrs.csv")
    publish_table(report / "table2.csv", "Table 2. Subsets", list(snrs[0]), [list(row.values()) for row in snrs])
    publish_amounts(results, report)
    publish_comparisons(results, report)
    publish_phases(results, report)


if __name__ == "__main__":
    run_with_plain_errors(main)
