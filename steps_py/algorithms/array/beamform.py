"""From an array's channels to one, by any of the methods."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from steps_py.algorithms.array import srp_mvdr
from steps_py.algorithms.array.delay_sum import delay_and_sum
from steps_py.algorithms.array.failures import find_failures
from steps_py.algorithms.array.geometry import Geometry
from steps_py.algorithms.array.mask_beamformer import mask_beamform
from steps_py.algorithms.array.settings import BeamformingOptions
from steps_py.algorithms.array.spatial import ArraySpectrum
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
        "microphones_used": _listed(channel + 1 for channel in used),
        "microphones_failed": _listed(f"{asked[position] + 1}:{fault}" for position, fault in faults.items()),
    }
    samples = excerpt.samples[used]
    if len(used) == 1 or not (peak := np.abs(samples).max()):
        return samples[0], report
    spectrum = ArraySpectrum.of(replace(excerpt, samples=samples / peak), _stft(excerpt.rate, settings))
    if settings.wpe:
        taps = int(np.clip(WPE_UNKNOWNS // len(used), 2, 10))
        spectrum = replace(spectrum, values=dereverberate(spectrum.values, taps, delay=2))
    combined, details = _combine(spectrum, excerpt.rate, used, settings, geometry)
    output, span = peak * spectrum.synthesise(combined), slice(excerpt.start, excerpt.end)
    report["noise_context_s"] = round(float(spectrum.noise_only.sum()) * spectrum.stft.hop / excerpt.rate, 2)
    return output, report | details | {"level_change_db": level_change_db(samples[0, span], output[span])}


def _stft(rate: int, settings: BeamformingOptions) -> Stft:
    frame_ms = {"srp-mvdr": 64, "delay-sum": max(32, 6 * settings.max_delay_ms)}.get(settings.method, 32)
    return Stft.of_duration(rate, frame_ms, 2, "sine")


def _combine(
    spectrum: ArraySpectrum, rate: int, used: list[int], settings: BeamformingOptions, geometry: Geometry | None
) -> tuple[Complexes, Diagnostics]:
    spoken = ~spectrum.noise_only
    if settings.method == "delay-sum":
        output, reference, delays, weights = delay_and_sum(spectrum, rate, settings.max_delay_ms / 1000)
        return output, {
            "reference_microphone": used[reference] + 1,
            **{
                f"delay_{c + 1}_ms": round(1000 * float(np.median(one)), 3) for c, one in zip(used, delays, strict=True)
            },
            **{f"weight_{c + 1}": round(float(weight), 3) for c, weight in zip(used, weights, strict=True)},
        }
    if settings.method == "srp-mvdr":
        if geometry is None:
            raise ValueError("srp-mvdr needs a geometry")
        positions = np.array(geometry.microphones)[used]
        facing = [position for position, channel in enumerate(used) if channel + 1 not in geometry.facing_away]
        track = srp_mvdr.track_talker(
            spectrum, positions, facing if len(facing) > 1 else [*range(len(used))], geometry.talker
        )
        place = np.median(track[spoken], axis=0)
        where: Diagnostics = {
            f"talker_{axis}_m": round(float(value), 3) for axis, value in zip("xyz", place, strict=True)
        }
        return srp_mvdr.steered_mvdr(spectrum, positions, track), where
    output, reference, mask = mask_beamform(spectrum, settings)
    return output, {
        "reference_microphone": used[reference] + 1,
        "speech_bins_percent": round(100 * float(mask[:, spoken].mean()), 1),
    }


def _listed(items: Iterable[object]) -> str:
    return " ".join(map(str, items))
