"""Features from critical bands: PLP, RASTA-PLP, J-RASTA-PLP, MSG and cube-root energies. Shapes are (frames, ...)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from steps_py.algorithms.arrays import Floats, Integers
from steps_py.algorithms.compiled import compiled
from steps_py.algorithms.stft import next_power_of_two

RASTA_TAPS = (0.2, 0.1, 0.0, -0.1, -0.2)
RASTA_POLE = 0.94
_LOUDNESS_POWER = 0.33
_LIFTER_POWER = 0.6
_GAIN_CONTROL_SECONDS = (0.16, 0.32)
_FRAMES_AT_ONCE = 2000


def _to_bark(hz: Floats | float) -> Floats:
    return np.asarray(6 * np.arcsinh(hz / 600))


def _to_hz(bark: Floats) -> Floats:
    return np.asarray(600 * np.sinh(bark / 6))


def band_centres(rate: int) -> Floats:
    """In Bark: 17 at 8 kHz, and 21 at 16 kHz."""
    top = float(_to_bark(rate / 2))
    return np.linspace(0, top, int(np.ceil(top)) + 1)


def band_groups(rate: int, count: int) -> list[Integers]:
    """The critical bands of each sub-band. The lowest two and the highest are left out."""
    return np.array_split(np.arange(2, len(band_centres(rate)) - 1), count)


def _critical_band_filters(rate: int, fft_size: int) -> Floats:
    """Hermansky's trapezoids, shaped (bins, bands): flat for a Bark, with skirts of 10 and 25 dB a Bark."""
    distance = _to_bark(np.fft.rfftfreq(fft_size, 1 / rate))[:, None] - band_centres(rate)
    lower_skirt = distance + 0.5
    upper_skirt = -2.5 * (distance - 0.5)
    log_gains = np.minimum(0, np.minimum(lower_skirt, upper_skirt)).astype(np.float32)
    # Skirts that end keep a narrow noise out of the other bands.
    return np.where((distance > -2.5) & (distance < 1.3), 10**log_gains, 0)


def band_powers(samples: Floats, rate: int, size: int, hop: int) -> Floats:
    """On Kaldi's frames, of samples on the 16-bit scale."""
    fft_size = next_power_of_two(size)
    filters = _critical_band_filters(rate, fft_size)
    window = np.hanning(size).astype(np.float32) ** 0.85  # Kaldi's, whose side lobes fall fast
    frames = sliding_window_view(samples, size)[::hop]
    parts = []
    for first in range(0, len(frames), _FRAMES_AT_ONCE):
        block = frames[first : first + _FRAMES_AT_ONCE]
        centred = block - block.mean(axis=1, keepdims=True)
        spectrum = np.fft.rfft(centred * window, fft_size)
        parts.append((spectrum.real**2 + spectrum.imag**2) @ filters)
    return np.asarray(np.concatenate(parts).astype(float) + 1e-3)  # so that digital silence has a logarithm


def filtered_in_time(tracks: Floats, taps: Floats) -> Floats:
    """An odd number of taps, centred, with the edge frames repeated."""
    reach = len(taps) // 2
    padded = np.pad(tracks, ((reach, reach), (0, 0)), "edge")
    return np.asarray(sliding_window_view(padded, len(taps), axis=0) @ taps[::-1])


def rasta(tracks: Floats) -> Floats:
    """y[t] = 0.94 y[t-1] + 0.2 x[t] + 0.1 x[t-1] - 0.1 x[t-3] - 0.2 x[t-4], as in ICSI's program.

    The filter's two frames of delay are taken out, so that all streams share their frames.
    """
    slopes = filtered_in_time(tracks, np.array(RASTA_TAPS))
    return _integrate(slopes, RASTA_POLE)


@compiled()
def _integrate(tracks: Floats, pole: float) -> Floats:
    for frame in range(1, len(tracks)):
        tracks[frame] += pole * tracks[frame - 1]
    return tracks


@compiled()
def gain_control(tracks: Floats, memory: float) -> Floats:
    """y = x / g, where the gain g[t] = memory * g[t-1] + (1 - memory) * |y[t]| follows the output."""
    output = np.empty_like(tracks)
    gains = np.sqrt(np.abs(tracks[0]))  # where a steady input would leave them
    for frame in range(len(tracks)):
        held = memory * gains
        # |y| is the positive root of (1 - memory) |y|^2 + held |y| = |x|.
        discriminant = held * held + 4 * (1 - memory) * np.abs(tracks[frame])
        level = (np.sqrt(discriminant) - held) / (2 * (1 - memory))
        output[frame] = np.sign(tracks[frame]) * level
        gains = held + (1 - memory) * level
    return output


def _levinson(lags: Floats) -> tuple[Floats, Floats]:
    """The prediction polynomial and its error. scipy's solver takes one frame at a time, and this all at once."""
    polynomial = np.zeros(lags.shape)
    polynomial[:, 0] = 1
    error = lags[:, 0] * (1 + 1e-9)
    for n in range(1, lags.shape[1]):
        reflection = -np.einsum("ij,ij->i", polynomial[:, :n], lags[:, n:0:-1]) / error
        polynomial[:, 1 : n + 1] += reflection[:, None] * polynomial[:, n - 1 :: -1]
        error = error * (1 - reflection**2)
    return polynomial, error


def all_pole_cepstra(spectrum: Floats, order: int, count: int) -> Floats:
    """Of the all-pole model of a power spectrum from 0 Hz to half the rate. The first is the log gain."""
    lags = np.fft.irfft(spectrum)[:, : order + 1]
    polynomial, error = _levinson(lags)
    polynomial = np.pad(polynomial, ((0, 0), (0, max(0, count - order - 1))))
    cepstra = np.zeros((len(lags), count))
    cepstra[:, 0] = np.log(error)
    for n in range(1, count):
        # c[n] = -a[n] - (sum over k < n of k c[k] a[n-k]) / n
        products = cepstra[:, 1:n] * polynomial[:, n - 1 : 0 : -1]
        cepstra[:, n] = -polynomial[:, n] - products @ np.arange(1, n) / n
    return cepstra


def plp(powers: Floats, rate: int, sub_bands: int, order: int, count: int) -> Floats:
    """With sub-bands, each gets a model of its own, so that noise in one stays out of the others."""
    squared_hz = _to_hz(band_centres(rate)) ** 2
    equal_loudness = (squared_hz / (squared_hz + 1.6e5)) ** 2 * (squared_hz + 1.44e6) / (squared_hz + 9.61e6)
    loudness = (powers * equal_loudness) ** _LOUDNESS_POWER
    lifter = np.maximum(np.arange(count), 1) ** _LIFTER_POWER
    groups = band_groups(rate, sub_bands) if sub_bands else [np.arange(1, powers.shape[1] - 1)]
    parts = []
    for group in groups:
        bands = np.pad(group, 1, "edge")  # the edge bands also stand for the two ends of the spectrum
        parts.append(all_pole_cepstra(loudness[:, bands], order, count) * lifter)
    return np.hstack(parts)


def modulation_filters(frame_rate: float) -> tuple[Floats, Floats]:
    """0 to 8 Hz, less half of what is constant; and 8 to 16 Hz."""
    reach = round(0.2 * frame_rate)
    times = np.arange(-reach, reach + 1) / frame_rate

    def low_pass(hz: float) -> Floats:
        taps = np.sinc(2 * hz * times) * np.hamming(len(times))
        return np.asarray(taps / taps.sum())

    return low_pass(8) - low_pass(1) / 2, low_pass(16) - low_pass(8)


def msg(powers: Floats, rate: int, sub_bands: int, frame_rate: float) -> Floats:
    """Kingsbury's modulation-filtered spectrogram. Each sub-band has its slow tracks, then its fast ones."""
    filters = modulation_filters(frame_rate)
    parts = []
    for group in band_groups(rate, sub_bands or 1):
        amplitudes = np.sqrt(powers[:, group])
        tracks = np.hstack([filtered_in_time(amplitudes, taps) for taps in filters])
        for seconds in _GAIN_CONTROL_SECONDS:
            memory = np.exp(-1 / frame_rate / seconds)
            tracks = gain_control(np.ascontiguousarray(tracks), memory)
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
    if kind == "rasta-plp":
        powers = np.exp(rasta(np.log(powers)))
    elif kind == "jrasta-plp":
        # Weak bands stay linear, where added noise is a constant that the filter removes.
        powers = np.exp(rasta(np.log1p(jah * powers)))
    return plp(powers, rate, sub_bands, lpc_order, num_ceps)
