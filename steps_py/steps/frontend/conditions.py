"""Copies of speakers in noise conditions: who gets which, and under what ids."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Literal

from steps_py.errors import UserError
from steps_py.jobs.launcher import Jobs
from steps_py.kaldi.chain import read_chain
from steps_py.kaldi.datadir import DataDir
from steps_py.kaldi.sources import read_sources
from steps_py.kaldi.tables import Table
from steps_py.options import option
from steps_py.recognition.front_ends.front_end import FrontEnd
from steps_py.steps.frontend.driver import tables_that_outlive_audio
from steps_py.steps.frontend.noise_source import Noise
from steps_py.steps.frontend.render_plan import RenderPlan, run_plan


@dataclass(frozen=True)
class ConditionOptions:
    noise: str = option(
        "pink", "A folder or file of noise, or any of white, pink, brown, hum, bursts, narrow and moving."
    )
    snrs: Sequence[float] = option((20, 15, 10, 5, 0), "SNRs in dB.", low=-60, high=100)
    copies: Literal["one", "each-snr", "all"] = option(
        "one", "A speaker gets one copy, one at each SNR, or one for each noise and SNR. The rest is taken in turn."
    )
    draws: int = option(1, "Make every copy this many times, with other stretches of noise.", low=1, high=100)
    keep_ids: bool = option(False, "Do not put NOISE-SNRdB- before utterance and speaker ids. Needs one copy.")
    snr_above_hz: float = option(0.0, "Leave what lies below this frequency out of the SNR.", low=0)
    seed: int = option(0, "Another seed gives other stretches of noise.")


@dataclass(frozen=True)
class Condition:
    speaker: str
    noise: Noise
    snr: float
    prefix: str  # goes before the ids of the speaker and the utterances


def assign_conditions(data: DataDir, noises: Sequence[Noise], options: ConditionOptions) -> list[Condition]:
    snrs = list(dict.fromkeys(options.snrs))
    if not snrs:
        raise UserError("--snrs is empty. Give at least one SNR in dB.")
    shuffled_noises = random.Random(options.seed).sample(noises, len(noises))
    conditions = []
    for turn, speaker in enumerate(data.speakers):
        pairs = _noises_and_snrs(turn, shuffled_noises, snrs, options.copies)
        if options.keep_ids and len(pairs) * options.draws > 1:
            raise UserError("--keep-ids would give several copies one id. Use it with one copy and one draw.")
        for noise, snr in pairs:
            for draw in range(1, options.draws + 1):
                tag = f"draw{draw}-" if options.draws > 1 else ""
                prefix = "" if options.keep_ids else f"{noise.name}-{snr:02g}dB-{tag}"
                conditions.append(Condition(speaker, noise, snr, prefix))
    return conditions


def _noises_and_snrs(turn: int, noises: list[Noise], snrs: list[float], copies: str) -> list[tuple[Noise, float]]:
    """Those of the speaker whose turn it is."""
    if copies == "all":
        return list(product(noises, snrs))
    if copies == "each-snr":
        return [(noises[(turn + position) % len(noises)], snr) for position, snr in enumerate(snrs)]
    # The extra step after each full round keeps a noise from always meeting the same SNR.
    rounds = turn // math.lcm(len(noises), len(snrs))
    noise = noises[turn % len(noises)]
    snr = snrs[(turn + rounds) % len(snrs)]
    return [(noise, snr)]


def _tables_of_copies(data: DataDir, conditions: Sequence[Condition]) -> dict[str, Table]:
    originals = tables_that_outlive_audio(data)
    tables: dict[str, Table] = {name: {} for name in (*originals, "utt2uniq", "utt2noise", "utt2snr")}
    for condition in conditions:
        keys = data.speakers[condition.speaker]
        for name, table in originals.items():
            owners = [condition.speaker] if data.scopes[name] == "speaker" else keys
            tables[name].update({condition.prefix + owner: table[owner] for owner in owners if owner in table})
        for key in keys:
            copy = condition.prefix + key
            tables["utt2spk"][copy] = condition.prefix + condition.speaker
            tables["utt2uniq"].setdefault(copy, key)
            tables["utt2noise"][copy] = condition.noise.name
            tables["utt2snr"][copy] = f"{condition.snr:g}"
    return tables


def make_copies(
    data: DataDir,
    out: Path,
    conditions: Sequence[Condition],
    front_ends: Sequence[FrontEnd],
    options: Mapping[str, object],
    jobs: Jobs,
    channel: int | None = None,
    other_files: Sequence[Path] = (),
) -> None:
    """Render each condition with its front end. Corrupting audio is no part of recognition, so the chain stays."""
    choices_of_speaker: dict[str, list[int]] = {}
    noise_files: set[Path] = set()
    for position, condition in enumerate(conditions):
        choices_of_speaker.setdefault(condition.speaker, []).append(position)
    for noise in {condition.noise for condition in conditions}:
        noise_files.update(noise.files)

    sources = []
    keys = []
    choices = []
    for source in read_sources(data):
        for choice in choices_of_speaker[data.utt2spk[source.utterance]]:
            sources.append(source)
            keys.append(conditions[choice].prefix + source.utterance)
            choices.append(choice)
    tables = _tables_of_copies(data, conditions)
    plan = RenderPlan(sources, keys, front_ends, choices, tables, read_chain(data.path), channel=channel)
    run_plan(front_ends[0].name, [data.path, *sorted(noise_files), *other_files], out, plan, options, jobs)
