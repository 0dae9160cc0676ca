"""The CHiME-3 baseline: an SRP-PHAT pseudo-spectrum, Viterbi tracking of the talker, and a time-varying MVDR."""

from functools import lru_cache
from itertools import combinations, product

import numpy as np

from steps_py.algorithms.array.geometry import TalkerGrid
from steps_py.algorithms.array.spatial import (
    SPEED_OF_SOUND,
    TINY,
    ArraySpectrum,
    apply_weights,
    covariance,
    loaded,
    squared,
)
from steps_py.algorithms.arrays import Complexes, Floats, Integers

DELAYS = 100
HARMONICS = 6
HIGHEST_HZ = 8000
MOST_PAIRS = 15
# The baseline's costs hold for its ten pairs and its grid of 2 cm; here they are for each cell.
BASELINE_PAIRS, OFF_CENTRE_COST, MOVE_COST = 10, 0.1, 6.0
LARGEST_MOVE = 2
LOADING = 1e-3


def grid_points(grid: TalkerGrid) -> Floats:
    """Shaped (z, y, x, 3)."""
    y, x = (np.arange(low, high + grid.step / 2, grid.step) for low, high in (grid.y, grid.x))
    return np.stack(np.meshgrid(grid.z, y, x, indexing="ij")[::-1], axis=-1)


def track_talker(spectrum: ArraySpectrum, microphones: Floats, watched: list[int], grid: TalkerGrid) -> Floats:
    """The talker's position in each frame, found with the `watched` channels."""
    points = grid_points(grid)
    distances = np.linalg.norm(points[..., None, :] - microphones, axis=-1)
    band = (spectrum.hz > 0) & (spectrum.hz <= HIGHEST_HZ)
    spoken = np.flatnonzero(~spectrum.noise_only)
    values = spectrum.values[band][..., spoken]
    pairs = [(a, b) for a, b in combinations(watched, 2) if (microphones[a] != microphones[b]).any()]
    pairs = pairs[:: max(1, -(-len(pairs) // MOST_PAIRS))]
    scores = np.zeros((*points.shape[:3], len(spoken)), np.float32)
    for first, second in pairs:
        spacing = round(float(np.linalg.norm(microphones[first] - microphones[second])), 6)
        cross = values[:, first] * values[:, second].conj()
        by_delay = pair_scores(cross / (np.abs(cross) + TINY), float(spectrum.hz[1]), spacing)
        place = ((distances[..., second] - distances[..., first]) / spacing + 1) / 2 * (DELAYS - 1)
        below = place.astype(int).clip(0, DELAYS - 2)
        scores += by_delay[below] + (place - below).astype(np.float32)[..., None] * np.diff(by_delay, axis=0)[below]
    cells = _best_track(np.ascontiguousarray(np.moveaxis(scores, -1, 0)) * (BASELINE_PAIRS / max(1, len(pairs))))
    track: Floats = points[tuple(cells.T)]
    return np.asarray(track.take(np.arange(len(spectrum.noise_only)) - spoken[0], axis=0, mode="clip"))


def pair_scores(phases: Complexes, bin_hz: float, spacing: float) -> Floats:
    """Sum over bins of 1 - tanh(alpha |P exp(-j 2 pi f tau) - 1|), but for a constant, as (delays, frames).

    The summand depends only on a phase difference, so a few terms of its Fourier series make it one matrix product.
    """
    harmonics = np.cumprod(np.broadcast_to(phases, (HARMONICS, *phases.shape)), axis=0).reshape(-1, phases.shape[1])
    return np.asarray(_series_basis(len(phases), bin_hz, spacing) @ np.vstack([harmonics.real, harmonics.imag]))


@lru_cache(maxsize=2 * MOST_PAIRS)
def _series_basis(bins: int, bin_hz: float, spacing: float) -> Floats:
    alpha = 10 * SPEED_OF_SOUND / (16000 * 100 * spacing)  # the baseline has the spacing in cm
    summand = 1 - np.tanh(2 * alpha * np.abs(np.sin(np.pi * np.arange(1024) / 1024)))
    coefficients = np.fft.rfft(summand).real[1 : HARMONICS + 1, None] / 512
    delays = np.linspace(-1, 1, DELAYS) * spacing / SPEED_OF_SOUND
    angles = 2 * np.pi * delays[:, None, None] * np.outer(np.arange(1, HARMONICS + 1), np.arange(1, bins + 1) * bin_hz)
    return np.stack([coefficients * np.cos(angles), coefficients * np.sin(angles)], axis=1, dtype=np.float32).reshape(
        DELAYS, -1
    )


def _best_track(scores: Floats) -> Integers:
    """Viterbi over (y, x) for each z of scores shaped (frames, z, y, x); the cells (frames, 3) of the best z."""
    frames, _, rows, columns = scores.shape
    y, x = np.ogrid[:rows, :columns]
    scores = scores - (OFF_CENTRE_COST * np.hypot(y - (rows - 1) / 2, x - (columns - 1) / 2)).astype(np.float32)
    reach = np.arange(-LARGEST_MOVE, LARGEST_MOVE + 1)
    costs = (MOVE_COST * np.hypot(reach[:, None], reach)).astype(np.float32)
    totals = np.pad(scores, ((0, 0), (0, 0), *[(LARGEST_MOVE, LARGEST_MOVE)] * 2), constant_values=-np.inf)
    for frame in range(1, frames):
        best = np.full(scores.shape[1:], -np.inf, np.float32)
        for down, right in product(range(len(reach)), repeat=2):
            np.maximum(
                best, totals[frame - 1, :, down : down + rows, right : right + columns] - costs[down, right], out=best
            )
        totals[frame, :, LARGEST_MOVE:-LARGEST_MOVE, LARGEST_MOVE:-LARGEST_MOVE] += best
    cells = [
        np.array(np.unravel_index(totals[-1].argmax(), totals.shape[1:])) - np.array([0, LARGEST_MOVE, LARGEST_MOVE])
    ]
    for total in totals[-2::-1]:
        depth, row, column = cells[-1]
        around = total[depth, row : row + len(reach), column : column + len(reach)] - costs
        down, right = np.unravel_index(around.argmax(), around.shape)
        cells.append(np.array([depth, row + reach[down], column + reach[right]]))
    return np.array(cells[::-1])


def steered_mvdr(spectrum: ArraySpectrum, microphones: Floats, track: Floats) -> Complexes:
    """The output (bins, frames) of an MVDR that follows the track, with near-field phases and equal gains."""
    values = spectrum.values
    loading = LOADING * squared(values).mean(axis=2)[..., None] * np.eye(len(microphones))
    inverse = np.linalg.inv(loaded(covariance(values, spectrum.noise_frames()) + loading, 1e-9))
    places, place_of_frame = np.unique(track, axis=0, return_inverse=True)
    output = np.empty_like(values[:, 0])
    for number, place in enumerate(places):
        distances = np.linalg.norm(place - microphones, axis=1)
        steering = np.exp(-2j * np.pi * np.outer(spectrum.hz, distances - distances.mean()) / SPEED_OF_SOUND)
        numerator = (inverse @ steering[..., None])[..., 0]
        weights = numerator / np.sum(steering.conj() * numerator, axis=1, keepdims=True)
        output[:, place_of_frame == number] = apply_weights(weights, values[..., place_of_frame == number])
    return output
