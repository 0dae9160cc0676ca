"""Explain noisy speech by speech and noise exemplars, and keep the speech's share of each STFT bin."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from steps_py.algorithms.arrays import Diagnostics, Excerpt, Floats, Integers, level_change_db
from steps_py.algorithms.exemplars.dictionary import Dictionary
from steps_py.algorithms.exemplars.settings import SPARSITY, WINDOW_HOP, ExemplarOptions
from steps_py.algorithms.exemplars.solver import Solution, refit_atoms, solve
from steps_py.algorithms.exemplars.spaces import exemplar_stft, input_frames

_FRAMES_FOR_EACH_PAUSE = 200
_OUTPUT_ATOM_UPDATES = 15

Solver = Callable[[Tensor, Dictionary, Tensor, Tensor, Tensor, int, int], Solution]


@torch.inference_mode()
def enhance(
    excerpt: Excerpt, dictionary: Dictionary, options: ExemplarOptions, solver: Solver = solve
) -> tuple[Floats, Diagnostics]:
    """The excerpt's first channel, enhanced; it must have the dictionary's rate."""
    samples, stft, length = excerpt.samples[0], exemplar_stft(excerpt.rate), dictionary.frames
    if not samples.any():
        return samples, {"objective": 0.0, "adaptive_atoms": 0, "level_change_db": 0.0}
    spectrum = stft.analyse(samples)
    magnitudes, device = np.abs(spectrum), dictionary.inputs.device
    features = input_frames(dictionary.space, samples, magnitudes, excerpt.rate)
    inputs = torch.tensor(features, dtype=torch.float32, device=device) * dictionary.band_scales
    outputs = inputs if dictionary.space == "dft" else torch.tensor(magnitudes, dtype=torch.float32, device=device)
    inputs, outputs = inputs / inputs.mean() + 1e-6, outputs / inputs.mean() + 1e-9

    places = _window_frames(len(inputs), length, min(options.window_hop or WINDOW_HOP[dictionary.space], length))
    observed = inputs[_mirrored(places, len(inputs))].flatten(1)
    sniffed = noise_frames(inputs.sum(1).cpu().numpy(), length, excerpt, stft.hop)[: None if options.sniff else 0]
    lengths = inputs[sniffed].flatten(1).norm(dim=1, keepdim=True)
    adaptive = math.ceil(options.adaptive_share * len(inputs)) if options.adaptive else 0
    own_atoms = torch.cat([inputs[sniffed].flatten(1) / lengths, _first_adaptive_atoms(inputs, length, adaptive)])

    sparsity = SPARSITY[dictionary.space] if options.sparsity is None else options.sparsity
    penalties = torch.full_like(dictionary.sums, sparsity * options.noise_sparsity)
    penalties[: dictionary.speech_atoms] = sparsity
    relative = [options.noise_sparsity] * len(sniffed) + [options.adaptive_sparsity] * adaptive
    own_penalties = sparsity * observed.new_tensor(relative)
    solution = solver(observed, dictionary, penalties, own_atoms, own_penalties, adaptive, options.rounds)

    is_speech = solution.chosen < dictionary.speech_atoms
    speech, noise = (_mix(dictionary.outputs, solution.chosen, solution.weights * f) for f in (is_speech, ~is_speech))
    noise += solution.own_weights[:, : len(sniffed)] @ (outputs[sniffed].flatten(1) / lengths)
    if adaptive:
        weights = solution.own_weights[:, -adaptive:]
        if dictionary.space == "dft":
            noise += weights @ solution.own_atoms[-adaptive:]
        else:
            noise += _fit_outputs(outputs[_mirrored(places, len(inputs))].flatten(1), speech + noise, weights)
    speech, noise = (_overlap_add(part, places, len(inputs)) for part in (speech, noise))
    gains = (speech / (speech + noise + 1e-30)).clamp_(min=options.gain_floor).cpu().numpy()
    output = stft.synthesise(spectrum * gains, len(samples))
    return output, {
        "objective": round(_objective(observed, dictionary, solution, penalties, own_penalties), 5),
        "adaptive_atoms": adaptive,
        "level_change_db": level_change_db(excerpt.utterance[0], output[excerpt.start : excerpt.end]),
    }


def _window_frames(frames: int, length: int, hop: int) -> Integers:
    """Frame numbers shaped (windows, length). Windows reach past both ends."""
    return np.arange(0, frames + hop - 1, hop)[:, None] + np.arange(length) - length // 2


def _mirrored(places: Integers, frames: int) -> Integers:
    return np.asarray(np.abs((places + frames - 1) % max(2 * frames - 2, 1) - frames + 1))


def noise_frames(levels: Floats, length: int, excerpt: Excerpt, hop: int) -> Integers:
    """The frames of the excerpt's own noise exemplars, shaped (exemplars, length).

    They are the windows of its context, and cyclic shifts of the quietest window in each stretch of the utterance.
    """
    if len(levels) < 2 * length:
        return np.zeros((0, length), int)
    loudness, window = np.convolve(levels, np.ones(length), "valid"), np.arange(length)
    starts = np.arange(len(loudness))
    is_context = ((starts + length + 1) * hop <= excerpt.start) | ((starts - 2) * hop >= excerpt.end)
    around = starts[is_context][:: max(1, length // 3)] if excerpt.context_is_noise else starts[:0]
    within = starts[~is_context] if not is_context.all() else starts
    stretches = np.array_split(within, min(len(within), max(2, len(within) // _FRAMES_FOR_EACH_PAUSE)))
    pauses = np.array([stretch[loudness[stretch].argmin()] for stretch in stretches])
    # A stretch without a pause has only speech to offer.
    pauses = pauses[loudness[pauses] <= 3 * loudness[pauses].min()]
    shifts = (window[::2, None] + window) % length
    return np.concatenate([around[:, None] + window, (pauses[:, None, None] + shifts).reshape(-1, length)])


def _first_adaptive_atoms(inputs: Tensor, length: int, count: int) -> Tensor:
    """Random atoms around the level that each band mostly exceeds, so that they start nearer noise than speech."""
    scatter = torch.rand(count, length * inputs.shape[1], generator=torch.Generator().manual_seed(0)) + 0.5
    floor = inputs.kthvalue(1 + len(inputs) * 3 // 10, 0).values
    return functional.normalize(floor.repeat(length) * scatter.to(inputs.device), eps=1e-30)


def _mix(atoms: Tensor, chosen: Tensor, weights: Tensor) -> Tensor:
    return functional.embedding_bag(chosen, atoms, per_sample_weights=weights.contiguous(), mode="sum")


def _fit_outputs(observed: Tensor, fixed: Tensor, weights: Tensor) -> Tensor:
    """The adaptive atoms' part of the STFT: their output atoms are learned with the weights held."""
    atoms = observed.mean(0).expand(weights.shape[1], -1) / observed.mean(0).norm()
    for _ in range(_OUTPUT_ATOM_UPDATES):
        atoms = refit_atoms(atoms, weights, observed / torch.addmm(fixed, weights, atoms))
    return weights.mm(atoms)


def _overlap_add(windows: Tensor, places: Integers, frames: int) -> Tensor:
    rows, padding = windows.view(*places.shape, -1), -int(places[0, 0])
    total = rows.new_zeros(int(places[-1, -1]) + padding + 1, rows.shape[2])
    for column in range(places.shape[1]):
        total[places[:, column] + padding] += rows[:, column]
    return total[padding : padding + frames]


def _objective(observed: Tensor, dictionary: Dictionary, solution: Solution, penalties: Tensor, own: Tensor) -> float:
    """Relative to the sum of the observations."""
    fitted = _mix(dictionary.inputs, solution.chosen, solution.weights) + solution.own_weights @ solution.own_atoms
    divergence = (observed * (observed / (fitted + 1e-12)).log() - observed + fitted).sum()
    penalty = (solution.weights * penalties[solution.chosen]).sum() + (solution.own_weights @ own).sum()
    return float((divergence + penalty) / observed.sum())
