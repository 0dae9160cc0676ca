"""The CHiME-3 baseline: an SRP-PHAT pseudo-spectrum, Viterbi tracking of the talker, and a time-varying MVDR."""

from functools import lru_cache
from itertools import combinations, product

import numpy as np

from steps_py.algorithms.array.geometry import TalkerGrid
from steps_py.algorithms.array.spatial import (
    SPEED_OF_SOUND,
    ArraySpectrum,
    apply_matrices,
    apply_weights,
    covariance,
    diagonally_loaded,
    squared,
    unit_phases,
    with_unit_response,
)
from steps_py.algorithms.arrays import Complexes, Floats, Integers
from steps_py.rounding import divide_up

DELAYS = 100
HARMONICS = 6
_SERIES_POINTS = 1024
HIGHEST_HZ = 8000
MOST_PAIRS = 15
# The baseline's costs hold for its ten pairs and its grid of 2 cm; here they are for each cell.
BASELINE_PAIRS = 10
OFF_CENTRE_COST = 0.1
MOVE_COST = 6.0
LARGEST_MOVE = 2  # cells from one frame to the next
LOADING = 1e-3


def grid_points(grid: TalkerGrid) -> Floats:
    """Positions (x, y, z) in an array shaped (z, y, x, 3)."""
    xs, ys = (np.arange(low, high + grid.step / 2, grid.step) for low, high in (grid.x, grid.y))
    z, y, x = np.meshgrid(grid.z, ys, xs, indexing="ij")
    return np.stack([x, y, z], axis=-1)


def track_talker(spectrum: ArraySpectrum, microphones: Floats, channels: list[int], grid: TalkerGrid) -> Floats:
    """The talker's position in each frame, found with these channels."""
    points = grid_points(grid)
    distances = np.linalg.norm(points[..., None, :] - microphones, axis=-1)
    band = (spectrum.hz > 0) & (spectrum.hz <= HIGHEST_HZ)
    spoken = np.flatnonzero(~spectrum.noise_only)
    values = spectrum.values[band][..., spoken]
    pairs = _pairs(microphones, channels)
    scores = np.zeros((*points.shape[:3], len(spoken)), np.float32)
    for first, second in pairs:
        spacing = round(float(np.linalg.norm(microphones[first] - microphones[second])), 6)  # equal pairs share a basis
        phases = unit_phases(values[:, first] * values[:, second].conj())
        by_delay = pair_scores(phases, float(spectrum.hz[1]), spacing)
        relative_delays = (distances[..., second] - distances[..., first]) / spacing
        scores += _interpolate(by_delay, relative_delays)
    by_frame = np.ascontiguousarray(np.moveaxis(scores, -1, 0))
    z, y, x = _best_track(by_frame * (BASELINE_PAIRS / max(1, len(pairs)))).T
    # Before and after the utterance, the talker stays where it begins and ends.
    nearest_spoken = np.clip(np.arange(len(spectrum.noise_only)) - spoken[0], 0, len(spoken) - 1)
    return np.asarray(points[z, y, x][nearest_spoken])


def _pairs(microphones: Floats, channels: list[int]) -> list[tuple[int, int]]:
    """Two microphones in one place say nothing about direction. A large array has its pairs thinned out."""
    pairs = [(a, b) for a, b in combinations(channels, 2) if not np.array_equal(microphones[a], microphones[b])]
    return pairs[:: max(1, divide_up(len(pairs), MOST_PAIRS))]


def _interpolate(by_delay: Floats, relative_delays: Floats) -> Floats:
    """The rows of `by_delay` are evenly spaced from -1 to 1, in units of the pair's largest possible delay."""
    rows = (relative_delays + 1) / 2 * (DELAYS - 1)
    below = rows.astype(int).clip(0, DELAYS - 2)
    fractions = (rows - below).astype(np.float32)[..., None]
    slopes = np.diff(by_delay, axis=0)
    return np.asarray(by_delay[below] + fractions * slopes[below])


def pair_scores(phases: Complexes, bin_hz: float, spacing: float) -> Floats:
    """Sum over bins of 1 - tanh(alpha |P exp(-j 2 pi f tau) - 1|), but for a constant, as (delays, frames).

    The summand depends only on a phase difference, so a few terms of its Fourier series make it one matrix product.
    """
    copies = np.broadcast_to(phases, (HARMONICS, *phases.shape))
    harmonics = np.cumprod(copies, axis=0).reshape(-1, phases.shape[1])  # P, P^2, P^3 and so on
    basis = _series_basis(len(phases), bin_hz, spacing)
    return np.asarray(basis @ np.vstack([harmonics.real, harmonics.imag]))


@lru_cache(maxsize=2 * MOST_PAIRS)
def _series_basis(bins: int, bin_hz: float, spacing: float) -> Floats:
    """For each delay, the factors on the real and then on the imaginary parts of all harmonics of all bins."""
    alpha = 10 * SPEED_OF_SOUND / (16000 * 100 * spacing)  # the baseline has the spacing in cm
    half_angles = np.pi * np.arange(_SERIES_POINTS) / _SERIES_POINTS
    summand = 1 - np.tanh(2 * alpha * np.abs(np.sin(half_angles)))  # |exp(j a) - 1| = 2 |sin(a / 2)|
    coefficients = np.fft.rfft(summand).real[1 : HARMONICS + 1, None] / (_SERIES_POINTS / 2)
    delays = np.linspace(-1, 1, DELAYS) * spacing / SPEED_OF_SOUND
    harmonic_hz = np.outer(np.arange(1, HARMONICS + 1), np.arange(1, bins + 1) * bin_hz)
    angles = 2 * np.pi * delays[:, None, None] * harmonic_hz
    basis = np.stack([coefficients * np.cos(angles), coefficients * np.sin(angles)], axis=1, dtype=np.float32)
    return basis.reshape(DELAYS, -1)


def _best_track(scores: Floats) -> Integers:
    """Viterbi over (y, x) for each z of scores shaped (frames, z, y, x); the cells (frames, 3) of the best z."""
    frames, _, rows, columns = scores.shape
    y, x = np.ogrid[:rows, :columns]
    off_centre = np.hypot(y - (rows - 1) / 2, x - (columns - 1) / 2)
    scores = scores - (OFF_CENTRE_COST * off_centre).astype(np.float32)
    moves = np.arange(-LARGEST_MOVE, LARGEST_MOVE + 1)
    move_costs = (MOVE_COST * np.hypot(moves[:, None], moves)).astype(np.float32)
    # With a border that no path can enter, each move is a shifted view of the whole grid.
    border = (LARGEST_MOVE, LARGEST_MOVE)
    totals = np.pad(scores, ((0, 0), (0, 0), border, border), constant_values=-np.inf)
    inside = totals[:, :, LARGEST_MOVE:-LARGEST_MOVE, LARGEST_MOVE:-LARGEST_MOVE]
    for frame in range(1, frames):
        best = np.full(scores.shape[1:], -np.inf, np.float32)
        for down, right in product(range(len(moves)), repeat=2):
            shifted = totals[frame - 1, :, down : down + rows, right : right + columns]
            np.maximum(best, shifted - move_costs[down, right], out=best)
        inside[frame] += best

    depth, row, column = np.unravel_index(inside[-1].argmax(), inside.shape[1:])
    cells = [(depth, row, column)]
    for frame in range(frames - 2, -1, -1):
        around = totals[frame, depth, row : row + len(moves), column : column + len(moves)] - move_costs
        best_down, best_right = np.unravel_index(around.argmax(), around.shape)
        row += moves[best_down]
        column += moves[best_right]
        cells.append((depth, row, column))
    return np.array(cells[::-1])


def steered_mvdr(spectrum: ArraySpectrum, microphones: Floats, track: Floats) -> Complexes:
    """The output (bins, frames) of an MVDR that follows the track, with near-field phases and equal gains."""
    values = spectrum.values
    # The noise is known from few frames, so the baseline adds a share of each channel's own mean power to it.
    loading = LOADING * squared(values).mean(axis=2)[..., None] * np.eye(len(microphones))
    noise = covariance(values, spectrum.noise_frames()) + loading
    inverse = np.linalg.inv(diagonally_loaded(noise, 1e-9))
    places, place_of_frame = np.unique(track, axis=0, return_inverse=True)
    output = np.empty_like(values[:, 0])
    for number, place in enumerate(places):
        distances = np.linalg.norm(place - microphones, axis=1)
        steering = np.exp(-2j * np.pi * np.outer(spectrum.hz, distances - distances.mean()) / SPEED_OF_SOUND)
        weights = with_unit_response(apply_matrices(inverse, steering), steering)
        is_there = place_of_frame == number
        output[:, is_there] = apply_weights(weights, values[..., is_there])
    return output
