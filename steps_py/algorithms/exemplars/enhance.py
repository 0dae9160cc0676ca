"""Explain noisy speech by speech and noise exemplars, and keep the speech's share of each STFT bin."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from steps_py.algorithms.arrays import Diagnostics, Excerpt, Floats, Integers, level_change_db
from steps_py.algorithms.exemplars.dictionary import CoupledDictionary
from steps_py.algorithms.exemplars.own_noise import noise_frames
from steps_py.algorithms.exemplars.settings import SPARSITY, WINDOW_HOP, ExemplarOptions
from steps_py.algorithms.exemplars.solver import Solution, refit_atoms, solve
from steps_py.algorithms.exemplars.spaces import exemplar_stft, input_frames

_OUTPUT_ATOM_UPDATES = 15

Solver = Callable[[Tensor, CoupledDictionary, Tensor, Tensor, Tensor, int, int], Solution]


@torch.inference_mode()
def enhance(
    excerpt: Excerpt, dictionary: CoupledDictionary, options: ExemplarOptions, solver: Solver = solve
) -> tuple[Floats, Diagnostics]:
    """The excerpt's first channel, enhanced; it must have the dictionary's rate."""
    samples = excerpt.samples[0]
    if not samples.any():
        return samples, {"objective": 0.0, "adaptive_atoms": 0, "level_change_db": 0.0}
    stft = exemplar_stft(excerpt.rate)
    spectrum = stft.analyse(samples)
    inputs, outputs = _scaled_features(samples, np.abs(spectrum), excerpt.rate, dictionary)
    frames = len(inputs)
    length = dictionary.frames
    window_hop = min(options.window_hop or WINDOW_HOP[dictionary.space], length)
    places = _window_frames(frames, length, window_hop)
    observed = inputs[_mirrored(places, frames)].flatten(1)

    # The utterance's own atoms are noise exemplars that are cut from it, and then those that the solver learns.
    cut_frames = np.zeros((0, length), int)
    if options.sniff:
        cut_frames = noise_frames(inputs.sum(1).cpu().numpy(), length, excerpt, stft.hop)
    cut_inputs = inputs[cut_frames].flatten(1)
    cut_lengths = cut_inputs.norm(dim=1, keepdim=True)
    cut_outputs = outputs[cut_frames].flatten(1) / cut_lengths
    adaptive = math.ceil(options.adaptive_share * frames) if options.adaptive else 0
    own_atoms = torch.cat([cut_inputs / cut_lengths, _first_adaptive_atoms(inputs, length, adaptive)])
    penalties, own_penalties = _penalties(dictionary, options, len(cut_frames), adaptive)
    solution = solver(observed, dictionary, penalties, own_atoms, own_penalties, adaptive, options.rounds)

    is_speech = solution.chosen < dictionary.speech_atoms
    speech = _mix(dictionary.outputs, solution.chosen, solution.weights.where(is_speech, 0))
    noise = _mix(dictionary.outputs, solution.chosen, solution.weights.where(~is_speech, 0))
    noise += solution.own_weights[:, : len(cut_frames)] @ cut_outputs
    if adaptive:
        weights = solution.own_weights[:, -adaptive:]
        if dictionary.space == "dft":
            noise += weights @ solution.own_atoms[-adaptive:]
        else:
            noise += _fit_outputs(outputs[_mirrored(places, frames)].flatten(1), speech + noise, weights)
    speech = _overlap_add(speech, places, frames)
    noise = _overlap_add(noise, places, frames)
    gains = (speech / (speech + noise + 1e-30)).clamp_(min=options.gain_floor)
    output = stft.synthesise(spectrum * gains.cpu().numpy(), len(samples))
    return output, {
        "objective": round(_objective(observed, dictionary, solution, penalties, own_penalties), 5),
        "adaptive_atoms": adaptive,
        "level_change_db": level_change_db(excerpt.utterance[0], output[excerpt.start : excerpt.end]),
    }


def _scaled_features(
    samples: Floats, magnitudes: Floats, rate: int, dictionary: CoupledDictionary
) -> tuple[Tensor, Tensor]:
    """The frames in the dictionary's input and output spaces: positive, and far above the solver's floors."""
    device = dictionary.inputs.device
    features = input_frames(dictionary.space, samples, magnitudes, rate)
    inputs = torch.tensor(features, dtype=torch.float32, device=device) * dictionary.band_scales
    outputs = inputs if dictionary.space == "dft" else torch.tensor(magnitudes, dtype=torch.float32, device=device)
    level = inputs.mean()
    return inputs / level + 1e-6, outputs / level + 1e-9


def _penalties(
    dictionary: CoupledDictionary, options: ExemplarOptions, cut: int, adaptive: int
) -> tuple[Tensor, Tensor]:
    """On the dictionary's atoms, and on the utterance's own."""
    sparsity = SPARSITY[dictionary.space] if options.sparsity is None else options.sparsity
    penalties = torch.full_like(dictionary.sums, sparsity * options.noise_sparsity)
    penalties[: dictionary.speech_atoms] = sparsity
    relative = [options.noise_sparsity] * cut + [options.adaptive_sparsity] * adaptive
    return penalties, sparsity * penalties.new_tensor(relative)


def _window_frames(frames: int, length: int, hop: int) -> Integers:
    """Frame numbers shaped (windows, length). Windows reach past both ends."""
    centres = np.arange(0, frames + hop - 1, hop)
    return centres[:, None] + np.arange(length) - length // 2


def _mirrored(places: Integers, frames: int) -> Integers:
    """Frame numbers beyond either end are reflected back, as often as it takes."""
    last = frames - 1
    period = max(2 * last, 1)
    return np.asarray(np.abs((places + last) % period - last))


def _first_adaptive_atoms(inputs: Tensor, length: int, count: int) -> Tensor:
    """Random atoms around the level that each band mostly exceeds, so that they start nearer noise than speech."""
    generator = torch.Generator().manual_seed(0)
    scatter = torch.rand(count, length * inputs.shape[1], generator=generator) + 0.5
    floor = inputs.kthvalue(1 + len(inputs) * 3 // 10, 0).values  # the 30th percentile
    return functional.normalize(floor.repeat(length) * scatter.to(inputs.device), eps=1e-30)


def _mix(atoms: Tensor, chosen: Tensor, weights: Tensor) -> Tensor:
    """Each window's weighted sum of its chosen atoms, without a copy of those."""
    return functional.embedding_bag(chosen, atoms, per_sample_weights=weights.contiguous(), mode="sum")


def _fit_outputs(observed: Tensor, fixed: Tensor, weights: Tensor) -> Tensor:
    """The adaptive atoms' part of the STFT: their output atoms are learned with the weights held."""
    mean = observed.mean(0)
    atoms = mean.expand(weights.shape[1], -1) / mean.norm()
    for _ in range(_OUTPUT_ATOM_UPDATES):
        atoms = refit_atoms(atoms, weights, observed / torch.addmm(fixed, weights, atoms))
    return weights.mm(atoms)


def _overlap_add(windows: Tensor, places: Integers, frames: int) -> Tensor:
    """For each frame, the sum of what the windows that cover it say."""
    by_frame = windows.view(*places.shape, -1)
    before = -int(places[0, 0])
    total = by_frame.new_zeros(before + int(places[-1, -1]) + 1, by_frame.shape[2])
    for column in range(places.shape[1]):
        total[before + places[:, column]] += by_frame[:, column]
    return total[before : before + frames]


def _objective(
    observed: Tensor, dictionary: CoupledDictionary, solution: Solution, penalties: Tensor, own_penalties: Tensor
) -> float:
    """What the solver minimises, relative to the sum of the observations."""
    fitted = _mix(dictionary.inputs, solution.chosen, solution.weights) + solution.own_weights @ solution.own_atoms
    log_ratio = (observed / (fitted + 1e-12)).log()
    divergence = (observed * log_ratio - observed + fitted).sum()
    penalty = (solution.weights * penalties[solution.chosen]).sum() + (solution.own_weights @ own_penalties).sum()
    return float((divergence + penalty) / observed.sum())
