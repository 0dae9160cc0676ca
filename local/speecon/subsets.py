"""The paper's subsets of Speecon's sessions: by environment, and by SNR."""

from pathlib import Path
from statistics import fmean

import numpy as np

from local.speecon.corpus import SpeeconItem
from steps_py.console import print_table, warn
from steps_py.errors import UserError, some
from steps_py.files import format_delimited, format_lines
from steps_py.jobs.step import publish_files
from steps_py.kaldi.split import evenly_spaced

ENVIRONMENTS_OF_SUBSET = {
    "OFFICE": ("OFFICE",),
    "CAR": ("CAR",),
    "CLEAN": ("OFFICE", "ENTERTAINMENT"),
    "NOISY": ("CAR", "PUBLIC_PLACE"),
}
_ITEMS_FOR_AN_SNR = 8
_FRAMES_IN_A_SECOND = 40

Sessions = dict[str, list[SpeeconItem]]


def estimate_snr(item: SpeeconItem, channel: int) -> float:
    """The quietest sixth of the frames is taken for noise."""
    samples = np.fromfile(item.audio[channel], ">i2" if item.is_big_endian else "<i2")
    frame_length = item.rate // _FRAMES_IN_A_SECOND
    frame_count = len(samples) // frame_length
    frames = samples[: frame_count * frame_length].reshape(frame_count, frame_length)
    powers = np.sort(frames.var(axis=1))
    noise_power = powers[: frame_count // 6 + 1].mean() + 1  # never zero
    ratio = powers.mean() / noise_power - 1
    return float(10 * np.log10(max(ratio, 0.1)))


def session_snrs(sessions: Sessions, channel: int) -> dict[str, float]:
    """From the labels, or else from a few items. Sessions that have neither are left out."""
    snrs = {}
    for name, items in sessions.items():
        labelled = [item.labelled_snr(channel) for item in items]
        values = [snr for snr in labelled if snr is not None]
        if not values:
            recorded = [item for item in items if channel in item.audio]
            values = [estimate_snr(item, channel) for item in evenly_spaced(recorded, _ITEMS_FOR_AN_SNR)]
        if values:
            snrs[name] = fmean(values)
    return snrs


def find_subsets(sessions: Sessions, snrs: dict[str, float], snr_threshold: float) -> dict[str, list[str]]:
    """The sessions of each subset."""
    subsets = {"ALL": list(sessions)}
    for subset, environments in ENVIRONMENTS_OF_SUBSET.items():
        subsets[subset] = [name for name, items in sessions.items() if items[0].environment in environments]
    subsets["HISNR"] = [name for name, snr in snrs.items() if snr >= snr_threshold]
    subsets["LOSNR"] = [name for name, snr in snrs.items() if snr < snr_threshold]
    if not subsets["OFFICE"]:
        raise UserError("no label has `SCC: ENV=OFFICE`, so there is no clean training set.")
    return subsets


def testable_subsets(subsets: dict[str, list[str]], sessions_of_set: dict[str, set[str]]) -> list[str]:
    """Those that have sessions in the digits and in the matched set of each channel."""
    needed = [sessions for name, sessions in sessions_of_set.items() if name.endswith(("digits", "matched"))]
    testable = []
    for subset, names in subsets.items():
        if all(sessions.intersection(names) for sessions in needed):
            testable.append(subset)
    if untested := [subset for subset in subsets if subset not in testable]:
        warn(f"the test speakers have no digits or no other items in {some(untested)}, which the tables will lack")
    return testable


def write_subsets(
    out: Path, items: list[SpeeconItem], sessions_of_set: dict[str, set[str]], channels: list[int], snr_threshold: float
) -> None:
    """Writes the lists OUT/SET/SUBSET and OUT/tested, and the paper's Table 2 as OUT/snrs.csv."""
    sessions: Sessions = {}
    for item in items:
        sessions.setdefault(item.session, []).append(item)
    snrs = {channel: session_snrs(sessions, channel) for channel in {0, *channels}}
    subsets = find_subsets(sessions, snrs[0], snr_threshold)

    files = {}
    rows = []
    for subset, names in subsets.items():
        for set_name, members in sessions_of_set.items():
            files[f"{set_name}/{subset}"] = format_lines([name] for name in names if name in members)
        row = {"subset": subset, "sessions": str(len(names))}
        for channel in channels:
            known = [snrs[channel][name] for name in names if name in snrs[channel]]
            row[f"CS{channel} SNR dB"] = f"{fmean(known):.2f}" if known else ""
        rows.append(row)
    files["snrs.csv"] = format_delimited(rows)
    files["tested"] = format_lines([subset] for subset in testable_subsets(subsets, sessions_of_set))
    publish_files("speecon_prepare", out, files)
    print_table(list(rows[0]), [list(row.values()) for row in rows])
