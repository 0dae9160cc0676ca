"""The two figures of the VPS paper, drawn into a report directory, and the table behind the second."""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from local.common.paper_tables import publish_figure, read_rows
from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.compensation.features import NATS_TO_DB
from steps_py.algorithms.compensation.moments import polynomial_moments, softplus, taylor_moments
from steps_py.cli.main import run_with_plain_errors
from steps_py.console import print_table

LABELS = {"matched": "matched training", "vps": "VPS", "vts": "VTS", "cdcn": "CDCN", "cmn": "mean normalisation"}
LINE_STYLES = {"cmn": ":", "matched": "--"}
# One log-Mel band, in nats of power.
NOISE_MEAN = 10.0
NOISE_DEVIATION = 0.5
SPEECH_DEVIATION = 2.0
MONTE_CARLO_DRAWS = 200_000


class WerWithInterval(NamedTuple):
    wer: float
    low: float
    high: float


Curves = dict[str, dict[float, WerWithInterval]]  # by system and SNR


def monte_carlo_moments(speech_means: Floats) -> tuple[Floats, Floats]:
    """The mean and the variance of y = x + log(1 + exp(n - x)), for each mean of the speech x."""
    rng = np.random.default_rng(0)
    centred_speech = rng.normal(0, SPEECH_DEVIATION, MONTE_CARLO_DRAWS)
    noise = rng.normal(NOISE_MEAN, NOISE_DEVIATION, MONTE_CARLO_DRAWS)
    means = []
    variances = []
    for speech_mean in speech_means:
        speech = speech_mean + centred_speech
        noisy = speech + softplus(noise - speech)
        means.append(noisy.mean())
        variances.append(noisy.var())
    return np.array(means), np.array(variances)


def draw_approximations() -> Figure:
    snrs = np.linspace(-20, 30, 51)
    speech_means = NOISE_MEAN + snrs / NATS_TO_DB
    true_means, true_variances = monte_carlo_moments(speech_means)
    # The approximations take the moments of n - x.
    difference_means = NOISE_MEAN - speech_means
    difference_variances = np.full(len(snrs), SPEECH_DEVIATION**2 + NOISE_DEVIATION**2)

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    mean_axes, variance_axes = figure.subplots(1, 2)
    for name, moments in (("VPS", polynomial_moments), ("VTS, first order", taylor_moments)):
        shift, slope, residual_variance = moments(difference_means, difference_variances)
        means = speech_means + shift
        variances = ((1 - slope) * SPEECH_DEVIATION) ** 2 + (slope * NOISE_DEVIATION) ** 2 + residual_variance
        mean_axes.plot(snrs, 100 * (means / true_means - 1), label=name)
        variance_axes.plot(snrs, 100 * (variances / true_variances - 1), label=name)
    for axes, moment in ((mean_axes, "mean"), (variance_axes, "variance")):
        axes.set(xlabel="SNR (dB)", ylabel=f"error of the {moment} (%)")
        axes.grid(alpha=0.3)
    mean_axes.legend()
    figure.suptitle("Moments of noisy speech in one log-Mel band, against Monte Carlo")
    return figure


def read_white_noise_curves(report: Path) -> Curves:
    curves: Curves = {system: {} for system in LABELS}
    for row in read_rows(report / "breakdowns.csv"):
        system = row["system"].split("-")[0]  # matched-0dB, matched-5dB and so on make one curve
        if row["set"] == "test_white" and row["table"] == "utt2snr" and system in curves:
            point = WerWithInterval(float(row["wer"]), float(row["wer_low"]), float(row["wer_high"]))
            curves[system][float(row["value"])] = point
    return {system: curve for system, curve in curves.items() if curve}


def draw_accuracies(curves: Curves) -> Figure:
    figure = Figure(figsize=(6, 4.2), layout="constrained")
    axes = figure.subplots()
    for system, curve in curves.items():
        snrs = sorted(curve)
        accuracies = [100 - curve[snr].wer for snr in snrs]
        lowest = [100 - curve[snr].high for snr in snrs]
        highest = [100 - curve[snr].low for snr in snrs]
        [line] = axes.plot(snrs, accuracies, LINE_STYLES.get(system, "-"), marker="o", label=LABELS[system])
        axes.fill_between(snrs, lowest, highest, color=line.get_color(), alpha=0.12, linewidth=0)
    axes.set(xlabel="SNR (dB)", ylabel="word accuracy (%)", ylim=(0, 100))
    axes.set_title("AN4 in white noise, with 95% intervals")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return figure


def print_curves(curves: Curves) -> None:
    snrs = sorted(set[float]().union(*curves.values()))
    rows = []
    for system, curve in curves.items():
        cells = [f"{curve[snr].wer:.1f}" if snr in curve else "" for snr in snrs]
        rows.append([LABELS[system], *cells])
    columns = [f"{snr:g} dB" for snr in snrs]
    print_table(["WER % in white noise", *columns], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    report = parser.parse_args().report
    curves = read_white_noise_curves(report)
    publish_figure(report / "approximations.png", draw_approximations())
    publish_figure(report / "accuracy.png", draw_accuracies(curves))
    print_curves(curves)
    print(f"Figures: {report / 'approximations.png'} and {report / 'accuracy.png'}")


if __name__ == "__main__":
    run_with_plain_errors(main)
