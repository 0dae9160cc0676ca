"""One HTML page that needs no other file."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2

from steps_py.errors import UserError
from steps_py.files import digest, from_json
from steps_py.kaldi.audio import Recording
from steps_py.kaldi.chain import read_chain
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.sources import read_sources
from steps_py.kaldi.utterance_audio import UtteranceAudio
from steps_py.steps.frontend.array_input import open_array_data
from steps_py.steps.frontend.driver import ORIGIN
from steps_py.steps.report import figures
from steps_py.steps.report.findings import Row
from steps_py.steps.scoring.result import Result

# These keep the page to a few megabytes, and its charts legible.
_MOST_LINES, _MOST_CHARTS, _MOST_SAMPLES, _SAMPLE_SECONDS = 8, 4, 5, 6


def render_page(title: str, results: Mapping[Path, Result], found: Mapping[str, list[Row]]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    sets = sorted({outcome.set for outcome in results.values()})
    fewest = {name: min(one.rate.percent for one in results.values() if one.set == name) for name in sets}
    cells: dict[str, dict[str, Result]] = {}
    for outcome in results.values():
        cells.setdefault(outcome.system, {})[outcome.set] = outcome
    curves: dict[str, list[tuple[float, float]]] = {}
    for row in found["learning_curves"]:
        curves.setdefault(row["model"], []).append((row["epoch"], 100 * row["held_out_accuracy"]))
    names = list(curves)
    charts = [{name: curves[name] for name in names[n : n + _MOST_LINES]} for n in range(0, len(names), _MOST_LINES)]
    return environment.get_template("page.html").render(
        title=title,
        sets=sets,
        cells=cells,
        fewest=fewest,
        against_snr=_against_snr(list(results.values())),
        curves=[figures.line_chart(chart, "epoch", "held-out frame accuracy (%)") for chart in charts[:_MOST_CHARTS]],
        samples=_samples(results),
        **found,
    )


def _against_snr(results: list[Result]) -> dict[str, str]:
    """For each set, its best systems."""
    lines: dict[str, dict[str, list[tuple[float, float]]]] = {}
    for outcome in sorted(results, key=lambda outcome: (outcome.tuned_on_itself, outcome.set, outcome.rate.percent)):
        points = []
        for value, rate in outcome.breakdowns.get("utt2snr", {}).items():
            with suppress(ValueError):  # such as "clean"
                points.append((float(value), rate.percent))
        if len(points) > 1 and len(lines.setdefault(outcome.set, {})) < _MOST_LINES:
            lines[outcome.set][outcome.system] = points
    return {name: figures.line_chart(lines[name], "SNR (dB)", "WER (%)") for name in list(lines)[:_MOST_CHARTS]}


def _samples(results: Mapping[Path, Result]) -> list[dict[str, Any]]:
    """For each front end, an utterance of the set that its system finds hardest. Audio that is gone is left out."""
    samples: dict[str, dict[str, Any]] = {}
    for decode, outcome in sorted(results.items(), key=lambda item: -item[1].rate.percent):
        with suppress(UserError, OSError, KeyError):
            after = DataDir(decode / (outcome.data or ""))
            key = after.utterances[len(after.utterances) // 2]
            made_in = Path(after["wav.scp"][key]).parent.parent
            front_end = digest(read_chain(made_in).audio)
            if len(samples) < _MOST_SAMPLES and front_end not in samples:
                before = open_array_data([made_in / from_json((made_in / ORIGIN).read_bytes(), Path)])
                sides = {"before": _heard(before, key), "after": _heard(after, key)}
                samples[front_end] = {"system": outcome.system, "id": key, "sides": sides}
    return list(samples.values())


def _heard(data: DataDir, key: str) -> dict[str, str]:
    source = {source.utterance: source for source in read_sources(data)}[key]
    with Recording(source.location.split("\n")[0]) as recording:
        audio = UtteranceAudio(source, recording)
        samples = audio.read(0, min(audio.length, _SAMPLE_SECONDS * audio.rate))[audio.channel(None)]
    return {"picture": figures.spectrogram(samples, audio.rate), "sound": figures.sound(samples, audio.rate)}
