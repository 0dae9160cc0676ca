"""One HTML page that needs no other file."""

import math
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
_MOST_LINES = 8
_MOST_CHARTS = 4
_MOST_SAMPLES = 5
_SAMPLE_SECONDS = 6


def render_page(title: str, results: Mapping[Path, Result], found: Mapping[str, list[Row]]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
    )
    sets = sorted({outcome.set for outcome in results.values()})
    cells: dict[str, dict[str, Result]] = {}
    fewest: dict[str, float] = {}  # the lowest error rate of each set
    for outcome in results.values():
        cells.setdefault(outcome.system, {})[outcome.set] = outcome
        fewest[outcome.set] = min(outcome.rate.percent, fewest.get(outcome.set, math.inf))
    return environment.get_template("page.html").render(
        title=title,
        sets=sets,
        cells=cells,
        fewest=fewest,
        against_snr=_against_snr(list(results.values())),
        curves=_learning_charts(found["learning_curves"]),
        samples=_samples(results),
        **found,
    )


def _learning_charts(rows: list[Row]) -> list[str]:
    curves: dict[str, list[tuple[float, float]]] = {}
    for row in rows:
        curves.setdefault(row["model"], []).append((row["epoch"], 100 * row["held_out_accuracy"]))
    models = list(curves)[: _MOST_CHARTS * _MOST_LINES]
    charts = []
    for first in range(0, len(models), _MOST_LINES):
        lines = {model: curves[model] for model in models[first : first + _MOST_LINES]}
        charts.append(figures.line_chart(lines, "epoch", "held-out frame accuracy (%)"))
    return charts


def _against_snr(results: list[Result]) -> dict[str, str]:
    """For each set, its best systems."""
    lines: dict[str, dict[str, list[tuple[float, float]]]] = {}
    for outcome in sorted(results, key=lambda outcome: (outcome.tuned_on_itself, outcome.set, outcome.rate.percent)):
        points = []
        for value, rate in outcome.breakdowns.get("utt2snr", {}).items():
            with suppress(ValueError):  # such as "clean"
                points.append((float(value), rate.percent))
        if len(points) < 2:
            continue
        lines_of_set = lines.setdefault(outcome.set, {})
        if len(lines_of_set) < _MOST_LINES:
            lines_of_set[outcome.system] = points
    return {name: figures.line_chart(lines[name], "SNR (dB)", "WER (%)") for name in list(lines)[:_MOST_CHARTS]}


def _samples(results: Mapping[Path, Result]) -> list[dict[str, Any]]:
    """For each front end, an utterance of the set that its system finds hardest. Audio that is gone is left out."""
    samples: dict[str, dict[str, Any]] = {}
    for decode, outcome in sorted(results.items(), key=lambda item: -item[1].rate.percent):
        with suppress(UserError, OSError, KeyError):
            after = DataDir(decode / (outcome.data or ""))
            key = after.utterances[len(after.utterances) // 2]
            # A front end writes DIRECTORY/wav/ID.wav, and notes in DIRECTORY where its input was.
            made_in = Path(after["wav.scp"][key]).parent.parent
            front_end = digest(read_chain(made_in).audio)
            if len(samples) < _MOST_SAMPLES and front_end not in samples:
                origin = from_json((made_in / ORIGIN).read_bytes(), Path)
                before = open_array_data([made_in / origin])
                sides = {"before": _picture_and_sound(before, key), "after": _picture_and_sound(after, key)}
                samples[front_end] = {"system": outcome.system, "id": key, "sides": sides}
    return list(samples.values())


def _picture_and_sound(data: DataDir, key: str) -> dict[str, str]:
    source = {source.utterance: source for source in read_sources(data)}[key]
    first_file = source.location.split("\n")[0]  # an array may have one for each channel
    with Recording(first_file) as recording:
        audio = UtteranceAudio(source, recording)
        length = min(audio.length, _SAMPLE_SECONDS * audio.rate)
        samples = audio.read(0, length)[audio.channel(None)]
    return {"picture": figures.spectrogram(samples, audio.rate), "sound": figures.sound(samples, audio.rate)}
