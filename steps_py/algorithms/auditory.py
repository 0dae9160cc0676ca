"""Features from critical bands: PLP, RASTA-PLP, J-RASTA-PLP, MSG and cube-root energies. Shapes are (frames, ...)."""

import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from steps_py.algorithms.arrays import Floats, Integers

RASTA_TAPS, RASTA_POLE = (0.2, 0.1, 0.0, -0.1, -0.2), 0.94
_LOUDNESS_POWER, _LIFTER_POWER = 0.33, 0.6
_GAIN_CONTROL_SECONDS = (0.16, 0.32)
_FRAMES_AT_ONCE = 2000


def band_centres(rate: int) -> Floats:
    """In Bark: 17 at 8 kHz, and 21 at 16 kHz."""
    top = 6 * np.arcsinh(rate / 2 / 600)
    return np.linspace(0, top, int(np.ceil(top)) + 1)


def band_groups(rate: int, count: int) -> list[Integers]:
    """The critical bands of each sub-band. The lowest two and the highest are left out."""
    return np.array_split(np.arange(2, len(band_centres(rate)) - 1), count)


def band_powers(samples: Floats, rate: int, size: int, hop: int) -> Floats:
    """On Kaldi's frames, of samples on the 16-bit scale, through Hermansky's trapezoids."""
    fft_size, frames = 1 << (size - 1).bit_length(), sliding_window_view(samples, size)[::hop]
    distance = 6 * np.arcsinh(np.fft.rfftfreq(fft_size, 1 / rate) / 600)[:, None] - band_centres(rate)
    bank = 10 ** np.minimum(0, np.minimum(distance + 0.5, -2.5 * (distance - 0.5))).astype(np.float32)
    # Skirts that end, and a window whose side lobes fall fast, keep a narrow noise out of the other bands.
    bank *= (distance > -2.5) & (distance < 1.3)
    window, parts = np.hanning(size).astype(np.float32) ** 0.85, []
    for block in np.split(frames, range(_FRAMES_AT_ONCE, len(frames), _FRAMES_AT_ONCE)):
        spectrum = np.fft.rfft((block - block.mean(axis=1, keepdims=True)) * window, fft_size)
        parts.append((spectrum.real**2 + spectrum.imag**2) @ bank)
    return np.asarray(np.concatenate(parts).astype(float) + 1e-3)


def filtered_in_time(tracks: Floats, taps: Floats) -> Floats:
    """An odd number of taps, centred, with the edge frames repeated."""
    padded = np.pad(tracks, ((len(taps) // 2,) * 2, (0, 0)), "edge")
    return np.asarray(sliding_window_view(padded, len(taps), axis=0) @ taps[::-1])


def rasta(tracks: Floats) -> Floats:
    """The filter's two frames of delay are taken out, so that all streams share their frames."""
    return np.asarray(_integrate(filtered_in_time(tracks, np.array(RASTA_TAPS)), RASTA_POLE))


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def _integrate(tracks: Floats, pole: float) -> Floats:
    for frame in range(1, len(tracks)):
        tracks[frame] += pole * tracks[frame - 1]
    return tracks


@numba.njit(cache=True)  # type: ignore[untyped-decorator]
def gain_control(tracks: Floats, memory: float) -> Floats:
    """y = x / g, where g follows |y|."""
    output, gains = np.empty_like(tracks), np.sqrt(np.abs(tracks[0]))
    for frame in range(len(tracks)):
        held = memory * gains
        level = (np.sqrt(held * held + 4 * (1 - memory) * np.abs(tracks[frame])) - held) / (2 * (1 - memory))
        output[frame], gains = np.sign(tracks[frame]) * level, held + (1 - memory) * level
    return output


def all_pole_cepstra(spectrum: Floats, order: int, count: int) -> Floats:
    """Of a power spectrum from 0 Hz to half the rate, by Levinson's recursion. The first is the log gain."""
    lags = np.fft.irfft(spectrum)[:, : order + 1]
    polynomial, error = np.zeros((len(lags), max(order + 1, count))), lags[:, 0] * (1 + 1e-9)
    polynomial[:, 0] = 1
    for n in range(1, order + 1):
        reflection = -np.einsum("ij,ij->i", polynomial[:, :n], lags[:, n:0:-1]) / error
        polynomial[:, 1 : n + 1] += reflection[:, None] * polynomial[:, n - 1 :: -1]
        error = error * (1 - reflection**2)
    cepstra = np.zeros((len(lags), count))
    cepstra[:, 0] = np.log(error)
    for n in range(1, count):
        cepstra[:, n] = -polynomial[:, n] - (cepstra[:, 1:n] * polynomial[:, n - 1 : 0 : -1]) @ np.arange(1, n) / n
    return cepstra


def plp(powers: Floats, rate: int, sub_bands: int, order: int, count: int) -> Floats:
    """With sub-bands, each gets a model of its own, so that noise in one stays out of the others."""
    squared_hz = (600 * np.sinh(band_centres(rate) / 6)) ** 2
    weights = (squared_hz / (squared_hz + 1.6e5)) ** 2 * (squared_hz + 1.44e6) / (squared_hz + 9.61e6)
    loudness, lifter = (powers * weights) ** _LOUDNESS_POWER, np.maximum(np.arange(count), 1) ** _LIFTER_POWER
    groups = band_groups(rate, sub_bands) if sub_bands else [np.arange(1, powers.shape[1] - 1)]
    return np.hstack([all_pole_cepstra(loudness[:, np.pad(g, 1, "edge")], order, count) * lifter for g in groups])


def modulation_filters(frame_rate: float) -> tuple[Floats, Floats]:
    """0 to 8 Hz, less half of what is constant; and 8 to 16 Hz."""
    times = np.arange(-round(0.2 * frame_rate), round(0.2 * frame_rate) + 1) / frame_rate
    low_passes = [np.sinc(2 * hz * times) * np.hamming(len(times)) for hz in (1, 8, 16)]
    constant, slow, fast = (taps / taps.sum() for taps in low_passes)
    return slow - constant / 2, fast - slow


def msg(powers: Floats, rate: int, sub_bands: int, frame_rate: float) -> Floats:
    """For each sub-band, or for all at once: the slow tracks, then the fast ones."""
    parts = []
    for group in band_groups(rate, sub_bands or 1):
        tracks = np.hstack(
            [filtered_in_time(np.sqrt(powers[:, group]), taps) for taps in modulation_filters(frame_rate)]
        )
        for seconds in _GAIN_CONTROL_SECONDS:
            tracks = gain_control(np.ascontiguousarray(tracks), np.exp(-1 / frame_rate / seconds))
        parts.append(tracks)
    return np.hstack(parts)


def auditory_features(
    kind: str,
    samples: Floats,
    sample_frequency: int,
    frame_length: float = 25.0,
    frame_shift: float = 10.0,
    sub_bands: int = 0,
    lpc_order: int = 12,
    num_ceps: int = 13,
    jah: float = 1e-6,
) -> Floats:
    """The options are those of make-feats, and the samples are on the 16-bit scale."""
    rate = sample_frequency
    powers = band_powers(samples, rate, int(rate * frame_length / 1000), int(rate * frame_shift / 1000))
    if kind == "cube-root":
        return np.cbrt(powers[:, band_groups(rate, 1)[0]])
    if kind == "msg":
        return msg(powers, rate, sub_bands, 1000 / frame_shift)
    if kind != "plp":
        powers = np.exp(rasta(np.log1p(jah * powers) if kind == "jrasta-plp" else np.log(powers)))
    return plp(powers, rate, sub_bands, lpc_order, num_ceps)
