"""Playing speech and noise to an array in a room. Responses are (positions, channels, taps)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steps_py.algorithms.array.geometry import Geometry, TalkerGrid
from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.stft import fast_length

TALKER_POSITIONS = 6
NOISE_POSITIONS = 4
WALL_DISTANCE = 0.4
# Images beyond this order would take seconds each for what is 30 dB down or more.
HIGHEST_ORDER = 25


@dataclass(frozen=True)
class Room:
    talkers: Floats  # consecutive positions of a talker who moves
    noises: Floats


def simulate_room(geometry: Geometry, rate: int, t60: float, position_error: float, rng: np.random.Generator) -> Room:
    """A shoebox room by the image method, the array standing in it with its y axis up."""
    talkers = _talker_path(geometry.talker, rng)
    microphones = np.array(geometry.microphones) + rng.normal(0, position_error, (len(geometry.microphones), 3))
    positions = np.concatenate([talkers, microphones])
    extent = np.ptp(positions, axis=0)
    size = np.maximum(rng.uniform([4, 2.5, 3.5], [8, 3.5, 6]), extent + 4 * WALL_DISTANCE)
    corner = rng.uniform(2 * WALL_DISTANCE, size - extent - 2 * WALL_DISTANCE + 1e-9)
    positions += corner - positions.min(axis=0)
    talkers, microphones = np.split(positions, [TALKER_POSITIONS])
    noises = _noise_positions(size, microphones[-1], rng)
    responses = _responses(size, np.concatenate([talkers, noises]), microphones, rate, t60)
    return Room(responses[:TALKER_POSITIONS], responses[TALKER_POSITIONS:])


def _talker_path(grid: TalkerGrid, rng: np.random.Generator) -> Floats:
    """A straight line near the middle of the grid, in its farther half."""
    centre = np.mean([grid.x, grid.y], axis=1)
    half_width = np.ptp([grid.x, grid.y], axis=1) / 2
    across = centre + half_width * rng.uniform(-0.4, 0.4, (2, 2))
    distances = rng.uniform(np.median(grid.z), max(grid.z), 2)
    start, end = np.column_stack([across, distances])
    return np.asarray(np.linspace(start, end, TALKER_POSITIONS))


def _noise_positions(size: Floats, microphone: Floats, rng: np.random.Generator) -> Floats:
    """Of three times as many random places, the nearest third is dropped, and every other one of the rest is kept."""
    candidates = rng.uniform(WALL_DISTANCE, size - WALL_DISTANCE, (3 * NOISE_POSITIONS, 3))
    by_distance = np.linalg.norm(candidates - microphone, axis=1).argsort()
    return np.asarray(candidates[by_distance[NOISE_POSITIONS::2]])


def _responses(size: Floats, sources: Floats, microphones: Floats, rate: int, t60: float) -> Floats:
    import pyroomacoustics

    pyroomacoustics.constants.set("num_threads", 1)
    surface = 2 * (size[0] * size[1] + size[0] * size[2] + size[1] * size[2])
    absorption = 1 - np.exp(-0.161 * size.prod() / (surface * t60))  # Eyring's formula, which holds for any T60
    reflections_to_lose_60_db = -6 / np.log10(1 - absorption + 1e-12)
    order = min(HIGHEST_ORDER, int(np.ceil(reflections_to_lose_60_db)))
    room = pyroomacoustics.ShoeBox(size, fs=rate, materials=pyroomacoustics.Material(absorption), max_order=order)
    for position in sources:
        room.add_source(position)
    room.add_microphone_array(microphones.T)
    room.compute_rir()
    taps = round((t60 + 0.05) * rate)
    responses = np.zeros((len(sources), len(microphones), taps), np.float32)
    for source, microphone in np.ndindex(len(sources), len(microphones)):
        response = room.rir[microphone][source][:taps]
        responses[source, microphone, : len(response)] = response
    return responses


def play(signals: Sequence[Floats], responses: Floats, skip: int, length: int) -> Floats:
    """What the array records, (channels, length), of one signal at each position, from sample `skip` on."""
    size = fast_length(len(signals[0]) + responses.shape[2])
    spectrum = sum(
        np.fft.rfft(signal, size) * np.fft.rfft(response, size)
        for signal, response in zip(signals, responses, strict=True)
    )
    return np.fft.irfft(spectrum, size)[:, skip : skip + length]


def play_talker(speech: Floats, responses: Floats) -> Floats:
    """The talker passes through the positions in turn. The travel time is taken out, so that alignments still hold."""
    progress = np.linspace(0, len(responses) - 1, len(speech), dtype=np.float32)
    signals = []
    for position in range(len(responses)):
        nearness = np.maximum(1 - np.abs(progress - position), 0)
        signals.append(speech * nearness)
    first_arrival = int(np.abs(responses[0]).argmax(axis=1).min())
    return play(signals, responses, first_arrival, len(speech))
