"""Tables 2 to 8 and Figures 2 and 3 of the Speecon paper, from a finished experiment."""

import argparse
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

from matplotlib.figure import Figure

from local.common.paper_tables import read_rows, read_wers, show
from steps_py.cli.main import run_with_plain_errors
from steps_py.files import read_fields

TRAININGS = {"clean": "Clean", "multi": "M-C"}
PHASES = {"mono": "baseline", "ess+mono": "ESS", "ess+mono+retrain": "ESS, retraining", "ess+mono+mllr": "ESS, MLLR"}
PUBLISHED = {"clean": (12.18, 11.13, 8.49, 7.43), "multi": (8.64, 7.89, 6.58, 6.38)}
Row = dict[str, str]
Rates = dict[str, float]  # by set, such as cs1_CAR


def by_oracle(row: Row) -> float:
    return float(row["wer"])


def by_held_out(row: Row) -> float:
    return -float(row["held_out_gain"])


class Experiment:
    def __init__(self, lists: Path, exp: Path) -> None:
        self.report, self.wers = exp / "report", read_wers(exp / "report")
        self.channels = sorted({name.partition("_")[0] for _, name in self.wers})
        names = (f"{channel}_{subset}" for [subset] in read_fields(lists / "tested") for channel in self.channels)
        self.sets = [name for name in names if ("clean+mono", name) in self.wers]
        files = {(t, name): exp / f"{t}+ess+mono+mllr/sweep_{name}/sweep.csv" for t in TRAININGS for name in self.sets}
        self.sweeps = {key: read_rows(file) for key, file in files.items() if file.exists()}

    def by_size(self, training: str, name: str, pick: Callable[[Row], float]) -> list[Row]:
        """For each amount of adaptation data, the row whose class count `pick` prefers."""
        rows = self.sweeps[training, name]
        sizes = dict.fromkeys(row["utterances"] for row in rows)
        return [min((row for row in rows if row["utterances"] == size), key=pick) for size in sizes]

    def rates(self, training: str, phase: str, pick: Callable[[Row], float] = by_held_out) -> Rates:
        if phase.endswith("mllr"):
            swept = (name for name in self.sets if (training, name) in self.sweeps)
            return {name: fmean(float(row["wer"]) for row in self.by_size(training, name, pick)) for name in swept}
        return {name: self.wers[key] for name in self.sets if (key := (f"{training}+{phase}", name)) in self.wers}

    def table(self, number: str, title: str, *pairs: dict[str, Rates]) -> None:
        """Each pair of rows is followed by the second's improvement over the first."""
        rows: list[list[str | float | None]] = []
        for pair in (pair for pair in pairs if all(len(rates) == len(self.sets) for rates in pair.values())):
            groups = [*([name] for name in self.sets), self.sets]
            groups += [[name for name in self.sets if name.startswith(channel)] for channel in self.channels]
            old, new = ([fmean(rates[name] for name in group) for group in groups] for rates in pair.values())
            rows += [[label, *values] for label, values in zip(pair, (old, new), strict=True)]
            rows.append(["gain %", *(100 * (1 - b / a) if a else None for a, b in zip(old, new, strict=True))])
        names = [" ".join(name.upper().split("_")[::-1]) for name in self.sets]
        header = ["WER %", *names, "mean", *(f"mean {channel.upper()}" for channel in self.channels)]
        show(self.report / f"table{number}.csv", f"Table {number}. {title}", header, rows)

    def curve(self, training: str) -> list[tuple[int, float, float, float]]:
        """Utterances, seconds, and WER by held-out choice and by oracle; means over the sets.

        A set with too little data for a size counts with its largest.
        """
        swept = [name for name in self.sets if (training, name) in self.sweeps]
        picked = [[self.by_size(training, name, pick) for name in swept] for pick in (by_held_out, by_oracle)]
        points = []
        for position, row in enumerate(max(picked[0], key=lambda rows: int(rows[-1]["utterances"]), default=[])):
            held_out, oracle = ([rows[min(position, len(rows) - 1)] for rows in sets] for sets in picked)
            seconds = fmean(int(one["frames"]) / 100 for one in held_out)
            points.append(
                (int(row["utterances"]), seconds, fmean(map(by_oracle, held_out)), fmean(map(by_oracle, oracle)))
            )
        return points


def draw_amounts(experiment: Experiment) -> None:
    figure = Figure(figsize=(6.5, 4), layout="constrained")
    axes = figure.subplots()
    for (training, label), colour in zip(TRAININGS.items(), ("C0", "C1"), strict=True):
        points = experiment.curve(training)
        axes.plot([p[0] for p in points], [p[2] for p in points], "o-", color=colour, label=f"{label}, MLLR")
        for phase, style in (("ess+mono", ":"), ("ess+mono+retrain", "--")):
            if rates := experiment.rates(training, phase):
                axes.axhline(fmean(rates.values()), color=colour, linestyle=style, label=f"{label}, {PHASES[phase]}")
    axes.set(xscale="log", xlabel="adaptation utterances", ylabel="mean WER (%)")
    axes.legend(fontsize="small")
    figure.savefig(experiment.report / "adaptation_amount.png", dpi=130)


def summarise_phases(experiment: Experiment) -> None:
    figure = Figure(figsize=(6.5, 4), layout="constrained")
    axes, rows = figure.subplots(), list[list[str | float | None]]()
    for offset, (training, label) in zip((-0.2, 0.2), TRAININGS.items(), strict=True):
        means = [fmean(rates.values()) if (rates := experiment.rates(training, phase)) else None for phase in PHASES]
        rows += [[label, *means], [f"{label}, published for Czech Speecon", *PUBLISHED[training]]]
        axes.bar([place + offset for place in range(len(PHASES))], [mean or 0 for mean in means], 0.4, label=label)
    axes.set_xticks(range(len(PHASES)), list(PHASES.values()))
    axes.set(ylabel="mean WER (%)")
    axes.legend()
    figure.savefig(experiment.report / "phases.png", dpi=130)
    show(experiment.report / "phases.csv", "Figure 3. Each phase", ["mean WER %", *PHASES.values()], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lists", type=Path)
    parser.add_argument("exp", type=Path)
    args = parser.parse_args()
    experiment, snrs = Experiment(args.lists, args.exp), read_rows(args.lists / "snrs.csv")
    report, rates = experiment.report, experiment.rates
    show(report / "table2.csv", "Table 2. Subsets", list(snrs[0]), [list(row.values()) for row in snrs])
    clean, multi = map(experiment.curve, TRAININGS)
    header = ["utterances", "mean seconds", "Clean", "Clean, oracle", "M-C", "M-C, oracle"]
    amounts = [[*ours, *theirs[2:]] for ours, theirs in zip(clean, multi, strict=False)]
    show(report / "table3.csv", "Table 3 and Figure 2. Adaptation data, and mean WER % after MLLR", header, amounts)
    for number, (training, label) in enumerate(TRAININGS.items(), 4):
        pair = {"no ESS": rates(training, "mono"), "ESS": rates(training, "ess+mono")}
        experiment.table(str(number), f"{label} training", pair)
    for number, phase in ((6, "ess+mono"), (7, "ess+mono+retrain")):
        experiment.table(str(number), PHASES[phase], {label: rates(t, phase) for t, label in TRAININGS.items()})
    choices = {"held out": by_held_out, "oracle": by_oracle}
    pairs = [
        {f"{label}, {how}": rates(t, "mllr", pick) for t, label in TRAININGS.items()} for how, pick in choices.items()
    ]
    experiment.table("8", "ESS, MLLR; classes chosen on held-out data, or on the test set as in the paper", *pairs)
    summarise_phases(experiment)
    if experiment.sweeps:
        draw_amounts(experiment)


if __name__ == "__main__":
    run_with_plain_errors(main)
