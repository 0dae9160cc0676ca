"""Playing speech and noise to an array in a room. Responses are (positions, channels, taps)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steps_py.algorithms.array.geometry import Geometry
from steps_py.algorithms.arrays import Floats
from steps_py.algorithms.stft import fast_length

TALKER_POSITIONS, NOISE_POSITIONS = 6, 4
WALL_DISTANCE = 0.4
# Images beyond this order would take seconds each for what is 30 dB down or more.
HIGHEST_ORDER = 25


@dataclass(frozen=True)
class Room:
    talkers: Floats  # consecutive positions of a talker who moves
    noises: Floats


def simulate_room(geometry: Geometry, rate: int, t60: float, position_error: float, rng: np.random.Generator) -> Room:
    """A shoebox room by the image method, the array standing in it with its y axis up."""
    import pyroomacoustics

    pyroomacoustics.constants.set("num_threads", 1)
    grid = geometry.talker
    centre, half = np.mean([grid.x, grid.y], axis=1), np.ptp([grid.x, grid.y], axis=1) / 2
    ends = np.column_stack(
        [centre + half * rng.uniform(-0.4, 0.4, (2, 2)), rng.uniform(np.median(grid.z), max(grid.z), 2)]
    )
    talkers = np.linspace(ends[0], ends[1], TALKER_POSITIONS)
    microphones = np.array(geometry.microphones) + rng.normal(0, position_error, (len(geometry.microphones), 3))
    placed = np.concatenate([talkers, microphones])
    extent = np.ptp(placed, axis=0)
    size = np.maximum(rng.uniform([4, 2.5, 3.5], [8, 3.5, 6]), extent + 4 * WALL_DISTANCE)
    placed += rng.uniform(2 * WALL_DISTANCE, size - extent - 2 * WALL_DISTANCE + 1e-9) - placed.min(axis=0)
    candidates = rng.uniform(WALL_DISTANCE, size - WALL_DISTANCE, (3 * NOISE_POSITIONS, 3))
    noises = candidates[np.linalg.norm(candidates - placed[-1], axis=1).argsort()[NOISE_POSITIONS::2]]

    surface = 2 * (size[0] * size[1] + size[0] * size[2] + size[1] * size[2])
    absorption = 1 - np.exp(-0.161 * size.prod() / (surface * t60))  # Eyring's formula, which holds for any T60
    order = min(HIGHEST_ORDER, int(np.ceil(-6 / np.log10(1 - absorption + 1e-12))))
    room = pyroomacoustics.ShoeBox(size, fs=rate, materials=pyroomacoustics.Material(absorption), max_order=order)
    for position in (*placed[:TALKER_POSITIONS], *noises):
        room.add_source(position)
    room.add_microphone_array(placed[TALKER_POSITIONS:].T)
    room.compute_rir()
    taps = round((t60 + 0.05) * rate)
    responses = np.array([[np.pad(one, (0, taps))[:taps] for one in heard] for heard in room.rir], np.float32).swapaxes(
        0, 1
    )
    return Room(responses[:TALKER_POSITIONS], responses[TALKER_POSITIONS:])


def play(signals: Sequence[Floats], responses: Floats, skip: int, length: int) -> Floats:
    """What the array hears, (channels, length), of one signal at each position, from sample `skip` on."""
    size = fast_length(len(signals[0]) + responses.shape[2])
    heard = sum(
        np.fft.rfft(signal, size) * np.fft.rfft(one, size) for signal, one in zip(signals, responses, strict=True)
    )
    return np.fft.irfft(heard, size)[:, skip : skip + length]


def play_talker(speech: Floats, responses: Floats) -> Floats:
    """The talker passes through the positions in turn. The travel time is taken out, so that alignments still hold."""
    progress = np.linspace(0, len(responses) - 1, len(speech), dtype=np.float32)
    shares = [speech * np.maximum(1 - np.abs(progress - position), 0) for position in range(len(responses))]
    return play(shares, responses, int(np.abs(responses[0]).argmax(axis=1).min()), len(speech))
