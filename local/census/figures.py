"""The two figures of the VPS paper, drawn into a report directory, and the table behind the second."""

import argparse
import csv
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from steps_py.algorithms.compensation.features import NATS_TO_DB
from steps_py.algorithms.compensation.moments import polynomial_moments, softplus, taylor_moments
from steps_py.cli.main import run_with_plain_errors
from steps_py.console import print_table
from steps_py.errors import require
from steps_py.files import read_text

NAMES = {"matched": "matched training", "vps": "VPS", "vts": "VTS", "cdcn": "CDCN", "cmn": "mean normalisation"}
# One log-Mel band, in nats of power.
NOISE_MEAN, NOISE_DEVIATION, SPEECH_DEVIATION = 10.0, 0.5, 2.0


def draw_approximations(path: Path) -> None:
    snrs, rng = np.linspace(-20, 30, 51), np.random.default_rng(0)
    speech_means = NOISE_MEAN + snrs / NATS_TO_DB
    speech, noise = rng.normal(0, SPEECH_DEVIATION, 200_000), rng.normal(NOISE_MEAN, NOISE_DEVIATION, 200_000)
    draws = (mean + speech + softplus(noise - mean - speech) for mean in speech_means)
    true_means, true_variances = np.array([(noisy.mean(), noisy.var()) for noisy in draws]).T
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for_means, for_variances = figure.subplots(1, 2)
    for name, moments in (("VPS", polynomial_moments), ("VTS, first order", taylor_moments)):
        shift, slope, rest = moments(NOISE_MEAN - speech_means, np.full(51, SPEECH_DEVIATION**2 + NOISE_DEVIATION**2))
        variances = ((1 - slope) * SPEECH_DEVIATION) ** 2 + (slope * NOISE_DEVIATION) ** 2 + rest
        for_means.plot(snrs, 100 * ((speech_means + shift) / true_means - 1), label=name)
        for_variances.plot(snrs, 100 * (variances / true_variances - 1), label=name)
    for axes, moment in ((for_means, "mean"), (for_variances, "variance")):
        axes.set(xlabel="SNR (dB)", ylabel=f"error of the {moment} (%)")
        axes.grid(alpha=0.3)
    for_means.legend()
    figure.suptitle("Moments of noisy speech in one log-Mel band, against Monte Carlo")
    figure.savefig(path, dpi=130)


def read_white_noise_rates(report: Path) -> dict[str, dict[float, tuple[float, float, float]]]:
    """WER and its interval, by system and SNR."""
    rates: dict[str, dict[float, tuple[float, float, float]]] = {name: {} for name in NAMES}
    for row in csv.DictReader(read_text(require(report / "breakdowns.csv", "Run `steps-py report`.")).splitlines()):
        if (row["set"], row["table"]) == ("test_white", "utt2snr") and (system := row["system"].split("-")[0]) in NAMES:
            rates[system][float(row["value"])] = float(row["wer"]), float(row["wer_low"]), float(row["wer_high"])
    return {system: dict(sorted(by_snr.items())) for system, by_snr in rates.items() if by_snr}


def draw_accuracies(rates: dict[str, dict[float, tuple[float, float, float]]], path: Path) -> None:
    figure = Figure(figsize=(6, 4.2), layout="constrained")
    axes = figure.subplots()
    for system, by_snr in rates.items():
        accuracy, high, low = 100 - np.array(list(by_snr.values())).T
        style = {"cmn": ":", "matched": "--"}.get(system, "-")
        [line] = axes.plot(list(by_snr), accuracy, style, marker="o", label=NAMES[system])
        axes.fill_between(list(by_snr), low, high, color=line.get_color(), alpha=0.12, linewidth=0)
    axes.set(
        xlabel="SNR (dB)", ylabel="word accuracy (%)", title="AN4 in white noise, with 95% intervals", ylim=(0, 100)
    )
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    report = parser.parse_args().report
    rates = read_white_noise_rates(report)
    draw_approximations(report / "approximations.png")
    draw_accuracies(rates, report / "accuracy.png")
    snrs = sorted({snr for by_snr in rates.values() for snr in by_snr})
    rows = [[NAMES[name], *(f"{by[snr][0]:.1f}" if snr in by else "" for snr in snrs)] for name, by in rates.items()]
    print_table(["WER % in white noise", *(f"{snr:g} dB" for snr in snrs)], rows)
    print(f"Figures: {report / 'approximations.png'} and {report / 'accuracy.png'}")


if __name__ == "__main__":
    run_with_plain_errors(main)
