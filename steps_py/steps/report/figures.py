"""The page's figures and sounds, as data URLs."""

import base64
import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.stft import Stft
from steps_py.kaldi.audio import wav_bytes

Lines = Mapping[str, Sequence[tuple[float, float]]]


def _url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _png(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=100)
    return _url("image/png", content.getvalue())


def line_chart(lines: Lines, x_label: str, y_label: str) -> str:
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.subplots()
    handles = []
    for points in lines.values():
        x_values, y_values = zip(*sorted(points), strict=True)
        handles += axes.plot(x_values, y_values, marker="o", markersize=3)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.grid(alpha=0.3)
    legend = figure.legend(handles, list(lines), loc="outside right upper", fontsize="small", frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)  # names are users' text
    return _png(figure)


def spectrogram(samples: Floats, rate: int) -> str:
    magnitudes = np.abs(Stft.of_duration(rate, 32, 4).analyse(samples))
    levels = 20 * np.log10(magnitudes.T + 1e-6)
    figure = Figure(figsize=(5, 2.1), layout="constrained")
    axes = figure.subplots()
    extent = (0, len(samples) / rate, 0, rate / 2000)
    axes.imshow(levels, origin="lower", aspect="auto", extent=extent, cmap="magma", vmin=levels.max() - 70)
    axes.set(xlabel="seconds", ylabel="kHz")
    return _png(figure)


def sound(samples: Floats, rate: int) -> str:
    """All sounds get the same peak, so that loudness does not sway the listener."""
    peak = np.abs(samples).max() + 1e-9
    return _url("audio/wav", wav_bytes(0.7 * samples / peak, rate))
