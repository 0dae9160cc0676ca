"""From an array's channels to one, by any of the methods."""

from dataclasses import replace

import numpy as np

from steps_py.algorithms.array.delay_sum import delay_and_sum
from steps_py.algorithms.array.failures import find_failures
from steps_py.algorithms.array.geometry import Geometry
from steps_py.algorithms.array.mask_beamformer import mask_beamform
from steps_py.algorithms.array.settings import BeamformingOptions
from steps_py.algorithms.array.spatial import ArraySpectrum
from steps_py.algorithms.array.srp_mvdr import steered_mvdr, track_talker
from steps_py.algorithms.array.wpe import dereverberate
from steps_py.algorithms.arrays import Complexes, Diagnostics, Excerpt, Floats, level_change_db
from steps_py.algorithms.stft import Stft

# Taps times channels. More than this fits the speech itself in a short utterance.
WPE_UNKNOWNS = 24


def beamform(
    excerpt: Excerpt, settings: BeamformingOptions, geometry: Geometry | None = None
) -> tuple[Floats, Diagnostics]:
    """The whole excerpt as one channel, and what was done. Microphones are numbered from 1 there."""
    asked = sorted({number - 1 for number in settings.microphones}) or list(range(len(excerpt.samples)))
    faults = find_failures(excerpt.samples[asked], excerpt.rate) if settings.find_failures else {}
    used = [channel for position, channel in enumerate(asked) if position not in faults]
    report: Diagnostics = {
        "microphones_used": " ".join(str(channel + 1) for channel in used),
        "microphones_failed": " ".join(f"{asked[position] + 1}:{fault}" for position, fault in faults.items()),
    }
    samples = excerpt.samples[used]
    peak = np.abs(samples).max()
    if len(used) == 1 or peak == 0:
        return samples[0], report

    # The floors that guard against silence are constants, so the level must not vary.
    spectrum = ArraySpectrum.of(replace(excerpt, samples=samples / peak), _stft(excerpt.rate, settings))
    if settings.wpe:
        taps = int(np.clip(WPE_UNKNOWNS // len(used), 2, 10))
        spectrum = replace(spectrum, values=dereverberate(spectrum.values, taps, delay=2))
    if settings.method == "delay-sum":
        combined, details = _by_delays(spectrum, used, excerpt.rate, settings)
    elif settings.method == "srp-mvdr":
        combined, details = _by_geometry(spectrum, used, geometry)
    else:
        combined, details = _by_masks(spectrum, used, settings)
    output = peak * spectrum.synthesise(combined)

    utterance = slice(excerpt.start, excerpt.end)
    report["noise_context_s"] = round(int(spectrum.noise_only.sum()) * spectrum.stft.hop / excerpt.rate, 2)
    report |= details
    report["level_change_db"] = level_change_db(samples[0, utterance], output[utterance])
    return output, report


def _stft(rate: int, settings: BeamformingOptions) -> Stft:
    frame_ms: float = 32
    if settings.method == "srp-mvdr":
        frame_ms = 64  # the CHiME-3 baseline's
    elif settings.method == "delay-sum":
        frame_ms = max(frame_ms, 6 * settings.max_delay_ms)  # a phase can stand for a delay only if that is short
    return Stft.of_duration(rate, frame_ms, 2, "sine")


def _by_delays(
    spectrum: ArraySpectrum, used: list[int], rate: int, settings: BeamformingOptions
) -> tuple[Complexes, Diagnostics]:
    output, reference, delays, weights = delay_and_sum(spectrum, rate, settings.max_delay_ms / 1000)
    details: Diagnostics = {"reference_microphone": used[reference] + 1}
    for channel, own_delays in zip(used, delays, strict=True):
        details[f"delay_{channel + 1}_ms"] = round(1000 * float(np.median(own_delays)), 3)
    for channel, weight in zip(used, weights, strict=True):
        details[f"weight_{channel + 1}"] = round(float(weight), 3)
    return output, details


def _by_geometry(spectrum: ArraySpectrum, used: list[int], geometry: Geometry | None) -> tuple[Complexes, Diagnostics]:
    if geometry is None:
        raise ValueError("srp-mvdr needs a geometry")
    microphones = np.array(geometry.microphones)[used]
    locating = [position for position, channel in enumerate(used) if channel + 1 not in geometry.facing_away]
    if len(locating) < 2:
        locating = list(range(len(used)))
    track = track_talker(spectrum, microphones, locating, geometry.talker)
    place = np.median(track[~spectrum.noise_only], axis=0).tolist()
    details: Diagnostics = {f"talker_{axis}_m": round(value, 3) for axis, value in zip("xyz", place, strict=True)}
    return steered_mvdr(spectrum, microphones, track), details


def _by_masks(spectrum: ArraySpectrum, used: list[int], settings: BeamformingOptions) -> tuple[Complexes, Diagnostics]:
    output, reference, mask = mask_beamform(spectrum, settings)
    speech_share = float(mask[:, ~spectrum.noise_only].mean())
    return output, {"reference_microphone": used[reference] + 1, "speech_bins_percent": round(100 * speech_share, 1)}
